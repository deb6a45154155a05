#include "storage/pvfs.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "storage/forwarding_storage.h"

namespace lochan {
namespace {

bool IsPvfs(std::string_view path) { return path.starts_with(PvfsPath::kScheme); }

class PvfsStorage final : public ForwardingStorage {
 public:
  PvfsStorage(std::shared_ptr<Storage> storage, std::function<TableFiles(const PvfsPath&)> find)
      : storage_(std::move(storage)), find_(std::move(find)) {}

  ListPage List(const ListRequest& wanted) override {
    if (!IsPvfs(wanted.prefix)) return storage_->List(wanted);
    const PvfsPath parts(wanted.prefix);
    const TableFiles table = find_(parts);
    const std::string root = wanted.prefix.substr(0, wanted.prefix.size() - parts.rest.size());
    ListRequest request = wanted;
    request.prefix = table.location + (parts.rest.empty() ? "/" : parts.rest);
    request.start_after =
        wanted.start_after.starts_with(root) ? table.location + wanted.start_after.substr(root.size()) : "";
    ListPage page = table.storage->List(request);
    for (FileInfo& file : page.files) file.path.replace(0, table.location.size(), root);
    for (std::string& directory : page.directories) directory.replace(0, table.location.size(), root);
    return page;
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const auto [real, storage] = Resolve(path);
    // A table's credentials cover only the keys below its directory, so do not ask about the directory
    // itself.
    std::optional<FileInfo> file =
        IsPvfs(path) && PvfsPath(path).rest.empty() ? std::nullopt : storage->Stat(real);
    if (file) file->path = path;
    return file;
  }

  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    if (!IsPvfs(file.path)) return storage_->Read(file, offset, length);
    const auto [real, storage] = Resolve(file.path);
    return storage->Read({real, file.size, file.modified_millis, file.etag}, offset, length);
  }

  std::int64_t Now(const std::string& path) override {
    const auto [real, storage] = Resolve(path);
    return storage->Now(real);
  }

  std::optional<std::string> ReadAll(const std::string& path) override {
    const auto [real, storage] = Resolve(path);
    return storage->ReadAll(real);
  }

 private:
  TableFiles Resolve(const std::string& path) const {
    if (!IsPvfs(path)) return {path, storage_};
    const PvfsPath parts(path);
    TableFiles table = find_(parts);
    table.location += parts.rest;
    return table;
  }

  Storage& For(const std::string& path) override {
    if (!IsPvfs(path)) return *storage_;
    Fail(ErrorCode::kUnsupported,
         "lochan only reads pvfs:// paths such as {}. Write to the table by its name.", path);
  }

  const std::shared_ptr<Storage> storage_;
  const std::function<TableFiles(const PvfsPath&)> find_;
};

}  // namespace

PvfsPath::PvfsPath(std::string_view path) {
  const std::vector<std::string_view> parts = Split(path.substr(kScheme.size()), '/');
  if (parts.size() < 3 || parts[2].empty() || std::ranges::contains(parts, "..")) {
    Fail(ErrorCode::kInvalidArgument, "{} is not in a table. Write pvfs://CATALOG/DATABASE/TABLE/PATH.",
         Excerpt(path));
  }
  catalog = parts[0];
  database = parts[1];
  table = parts[2];
  rest.assign(parts[2].end(), path.end());
}

std::shared_ptr<Storage> WithPvfs(std::shared_ptr<Storage> storage,
                                  std::function<TableFiles(const PvfsPath&)> find) {
  return std::make_shared<PvfsStorage>(std::move(storage), std::move(find));
}

}  // namespace lochan

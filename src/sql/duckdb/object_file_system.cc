#include <arrow/buffer.h>

#include <cstring>

#include "base/format.h"
#include "sql/duckdb/bridge.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan {
namespace {

struct ObjectHandle final : duckdb::FileHandle {
  ObjectHandle(duckdb::FileSystem& system, FileInfo info, duckdb::FileOpenFlags flags)
      : FileHandle(system, info.path, std::move(flags)), info(std::move(info)) {}
  void Close() override {}

  FileInfo info;
  std::int64_t position = 0;
};

class ObjectFileSystem final : public duckdb::FileSystem {
 public:
  explicit ObjectFileSystem(Bridge& bridge) : bridge_(bridge) {}

  std::string GetName() const override { return "lochan"; }
  bool CanHandleFile(const std::string& path) override { return AbilitiesOf(path).is_remote; }
  bool CanSeek() override { return true; }
  bool OnDiskFile(duckdb::FileHandle& /*handle*/) override { return false; }
  bool IsPipe(const std::string& /*path*/, duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    return false;
  }
  bool FileExists(const std::string& path, duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    return Stat(path).has_value();
  }

  duckdb::unique_ptr<duckdb::FileHandle> OpenFile(
      const std::string& path, duckdb::FileOpenFlags flags,
      duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    if (flags.OpenForWriting())
      throw duckdb::NotImplementedException("Queries cannot write to an object store.");
    std::optional<FileInfo> info = Stat(path);
    if (!info && flags.ReturnNullIfNotExists()) return nullptr;
    if (!info)
      throw duckdb::IOException(Format("Cannot read {}: there is no such object. Check the path.", path));
    return duckdb::make_uniq<ObjectHandle>(*this, std::move(*info), flags);
  }

  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& given,
                                            duckdb::FileOpener* /*opener*/) override {
    return bridge_.Guard([&] {
      const std::string pattern = NormalizeLocation(given);
      duckdb::vector<duckdb::OpenFileInfo> files;
      for (const FileInfo& file : bridge_.glob(pattern, {})) {
        files.emplace_back(file.path);
        bridge_.Remember(file);
      }
      if (files.empty())
        Fail(ErrorCode::kNotFound, "No object matches {}. Check the bucket and the path.", pattern);
      return files;
    });
  }

  void Read(duckdb::FileHandle& handle, void* out, std::int64_t length, duckdb::idx_t offset) override {
    if (length == 0) return;
    const auto bytes = bridge_.Guard(
        [&] { return bridge_.storage->Read(Of(handle).info, static_cast<std::int64_t>(offset), length); });
    bridge_.CheckPages(
        handle.path, [&] { return Of(handle).info; }, static_cast<std::int64_t>(offset),
        std::string_view(*bytes));
    std::memcpy(out, bytes->data(), length);
  }

  std::int64_t Read(duckdb::FileHandle& handle, void* out, std::int64_t length) override {
    ObjectHandle& object = Of(handle);
    length = std::max<std::int64_t>(0, std::min(length, object.info.size - object.position));
    Read(handle, out, length, object.position);
    object.position += length;
    return length;
  }

  std::int64_t GetFileSize(duckdb::FileHandle& handle) override { return Of(handle).info.size; }
  duckdb::timestamp_t GetLastModifiedTime(duckdb::FileHandle& handle) override {
    return duckdb::timestamp_t(Of(handle).info.modified_millis * 1000);
  }
  std::string GetVersionTag(duckdb::FileHandle& handle) override { return Of(handle).info.etag; }
  duckdb::FileType GetFileType(duckdb::FileHandle& /*handle*/) override {
    return duckdb::FileType::FILE_TYPE_REGULAR;
  }
  void Seek(duckdb::FileHandle& handle, duckdb::idx_t position) override {
    Of(handle).position = static_cast<std::int64_t>(position);
  }
  duckdb::idx_t SeekPosition(duckdb::FileHandle& handle) override { return Of(handle).position; }
  void Reset(duckdb::FileHandle& handle) override { Seek(handle, 0); }

 private:
  static ObjectHandle& Of(duckdb::FileHandle& handle) { return handle.Cast<ObjectHandle>(); }

  std::optional<FileInfo> Stat(const std::string& path) {
    return bridge_.Guard([&] {
      const std::string normal = NormalizeLocation(path);
      std::optional<FileInfo> file = bridge_.Recall(normal);
      if (!file) file = bridge_.storage->Stat(normal);
      if (file) bridge_.Remember(*file);
      return file;
    });
  }

  Bridge& bridge_;
};

}  // namespace

duckdb::unique_ptr<duckdb::FileSystem> MakeObjectFileSystem(Bridge& bridge) {
  return duckdb::make_uniq<ObjectFileSystem>(bridge);
}

}  // namespace lochan

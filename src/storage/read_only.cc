#include "storage/read_only.h"

#include "base/errors.h"
#include "storage/forwarding_storage.h"

namespace lochan {
namespace {

// Forwards only the calls that read. Every other call reaches For(), which throws, so a method that Storage
// gains later is refused by default.
class ReadOnlyStorage final : public ForwardingStorage {
 public:
  ReadOnlyStorage(std::shared_ptr<Storage> storage, std::string reason)
      : storage_(std::move(storage)), reason_(std::move(reason)) {}

  ListPage List(const ListRequest& request) override { return storage_->List(request); }
  std::optional<FileInfo> Stat(const std::string& path) override { return storage_->Stat(path); }
  std::int64_t Now(const std::string& path) override { return storage_->Now(path); }
  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    return storage_->Read(file, offset, length);
  }
  std::optional<std::string> ReadAll(const std::string& path) override { return storage_->ReadAll(path); }
  std::vector<FileInfo> ListOldVersions(const std::string& prefix) override {
    return storage_->ListOldVersions(prefix);
  }
  bool IsStaged(const StagedFile& file) override { return storage_->IsStaged(file); }
  std::vector<StagedFile> ListStaged(const std::string& directory) override {
    return storage_->ListStaged(directory);
  }

  // A refused write still runs its clean-up, which deletes files that were never created. So deleting a
  // missing file succeeds, and only deleting an existing file is refused.
  BatchDeleter* batch_deleter(const std::string& /*path*/) override { return nullptr; }
  void Delete(const std::string& path) override {
    if (Stat(path)) For(path);
  }

 private:
  Storage& For(const std::string& /*path*/) override { throw Error(ErrorCode::kPermissionDenied, reason_); }

  const std::shared_ptr<Storage> storage_;
  const std::string reason_;
};

}  // namespace

std::shared_ptr<Storage> ReadOnly(std::shared_ptr<Storage> storage, std::string reason) {
  return std::make_shared<ReadOnlyStorage>(std::move(storage), std::move(reason));
}

}  // namespace lochan

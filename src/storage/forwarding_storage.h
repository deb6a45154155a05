#pragma once

#include "storage/storage.h"

namespace lochan {

/// The base of every wrapper: it passes each call, batch deletion included, to the storage for its path.
class ForwardingStorage : public Storage {
 public:
  ListPage List(const ListRequest& request) override { return For(request.prefix).List(request); }
  std::optional<FileInfo> Stat(const std::string& path) override { return For(path).Stat(path); }
  std::int64_t Now(const std::string& path) override { return For(path).Now(path); }
  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    return For(file.path).Read(file, offset, length);
  }
  std::optional<std::string> ReadAll(const std::string& path) override { return For(path).ReadAll(path); }
  void Write(const std::string& path, std::string_view bytes) override { For(path).Write(path, bytes); }
  bool Create(const std::string& path, std::string_view bytes) override {
    return For(path).Create(path, bytes);
  }
  void WriteHint(const std::string& path, std::string_view bytes) override {
    For(path).WriteHint(path, bytes);
  }
  void WriteNew(const std::string& path, std::string_view bytes) override { For(path).WriteNew(path, bytes); }
  bool HonoursCreateOnly(const std::string& table) override { return For(table).HonoursCreateOnly(table); }
  bool CopyInStore(const FileInfo& from, const std::string& to) override {
    return &For(from.path) == &For(to) && For(to).CopyInStore(from, to);
  }
  std::optional<StagedFile> StageCopyInStore(const FileInfo& from, const std::string& to) override {
    return &For(from.path) == &For(to) ? For(to).StageCopyInStore(from, to) : std::nullopt;
  }
  void MoveAside(const std::string& from, const std::string& to) override {
    For(to);  // It may refuse that path.
    For(from).MoveAside(from, to);
  }
  bool KeepsVersions(const std::string& path) override { return For(path).KeepsVersions(path); }
  std::vector<FileInfo> ListOldVersions(const std::string& prefix) override {
    return For(prefix).ListOldVersions(prefix);
  }
  void DeleteVersion(const FileInfo& version) override { For(version.path).DeleteVersion(version); }
  std::optional<std::vector<std::string>> ListSoftDeleted(const std::string& prefix) override {
    return For(prefix).ListSoftDeleted(prefix);
  }
  void Delete(const std::string& path) override { For(path).Delete(path); }
  BatchDeleter* batch_deleter(const std::string& path) override { return For(path).batch_deleter(path); }
  std::unique_ptr<StagedOutput> Stage(const std::string& path, const std::string& hidden_directory) override {
    return For(path).Stage(path, hidden_directory);
  }
  void Publish(const StagedFile& file) override { For(file.path).Publish(file); }
  void PublishOver(const StagedFile& file) override { For(file.path).PublishOver(file); }
  void Discard(const StagedFile& file) override { For(file.path).Discard(file); }
  bool IsStaged(const StagedFile& file) override { return For(file.path).IsStaged(file); }
  std::vector<StagedFile> ListStaged(const std::string& directory) override {
    return For(directory).ListStaged(directory);
  }
  void SyncDirectory(const std::string& path) override { For(path).SyncDirectory(path); }
  void MakeDirectory(const std::string& path) override { For(path).MakeDirectory(path); }
  void RemoveDirectory(const std::string& path, Removal removal) override {
    For(path).RemoveDirectory(path, removal);
  }

 protected:
  /// The storage that handles `path`. It is called for every request, so it must be quick.
  virtual Storage& For(const std::string& path) = 0;
};

}  // namespace lochan

#pragma once

#include <functional>

#include "storage/forwarding_storage.h"
#include "storage/local/local_storage.h"

namespace lochan {

/// Local disk, with hooks around the calls that a commit makes. Either may throw, or do another writer's
/// work.
class HookedStorage final : public ForwardingStorage {
 public:
  using Hook = std::function<void(std::string_view call, const std::string& path)>;

  Hook before;
  Hook after;

  ListPage List(const ListRequest& request) override {
    return Call("list", request.prefix, [&] { return local_->List(request); });
  }
  std::optional<FileInfo> Stat(const std::string& path) override {
    return Call("stat", path, [&] { return local_->Stat(path); });
  }
  std::optional<std::string> ReadAll(const std::string& path) override {
    return Call("read", path, [&] { return local_->ReadAll(path); });
  }
  bool Create(const std::string& path, std::string_view bytes) override {
    return Call("create", path, [&] { return local_->Create(path, bytes); });
  }
  void Write(const std::string& path, std::string_view bytes) override {
    Do("write", path, [&] { local_->Write(path, bytes); });
  }
  void WriteNew(const std::string& path, std::string_view bytes) override {
    Do("write", path, [&] { local_->WriteNew(path, bytes); });
  }
  void WriteHint(const std::string& path, std::string_view bytes) override {
    Do("hint", path, [&] { local_->WriteHint(path, bytes); });
  }
  void Delete(const std::string& path) override {
    Do("delete", path, [&] { local_->Delete(path); });
  }
  void MoveAside(const std::string& from, const std::string& to) override {
    Do("delete", from, [&] { local_->MoveAside(from, to); });
  }
  void Publish(const StagedFile& file) override {
    Do("publish", file.path, [&] { local_->Publish(file); });
  }
  void Discard(const StagedFile& file) override {
    Do("discard", file.path, [&] { local_->Discard(file); });
  }
  void SyncDirectory(const std::string& path) override {
    Do("sync", path, [&] { local_->SyncDirectory(path); });
  }

 private:
  Storage& For(const std::string& /*path*/) override { return *local_; }

  void Do(std::string_view call, const std::string& path, const std::function<void()>& work) const {
    if (before) before(call, path);
    work();
    if (after) after(call, path);
  }

  template <typename Work>
  std::invoke_result_t<Work> Call(std::string_view call, const std::string& path, const Work& work) const {
    std::invoke_result_t<Work> result{};
    Do(call, path, [&] { result = work(); });
    return result;
  }

  std::unique_ptr<Storage> local_ = MakeLocalStorage();
};

}  // namespace lochan

#include "table/directory/history/following_storage.h"

#include "storage/forwarding_storage.h"
#include "table/directory/history/commit_history.h"

namespace lochan {
namespace {

class FollowingStorage final : public ForwardingStorage {
 public:
  FollowingStorage(const DirectoryTable& table, std::int64_t version, const KeptPlaces& kept)
      : table_(table), storage_(table.storage()), kept_(kept), searched_(version) {}

  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    const std::string identity = IdentityOf(file);
    std::optional<FileInfo> source = Recall(identity);
    if (const auto place = kept_.find(identity); !source && place != kept_.end())
      source = Remember(identity, RequireKeptFile(*storage_, place->second, file));
    try {
      return storage_->Read(source.value_or(file), offset, length);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound || source) throw;
      const std::optional<KeptPlace> place = SearchLaterCommits(identity);
      if (place) source = FindKeptFile(*storage_, *place, file);
      if (!source) throw;
    }
    return storage_->Read(Remember(identity, *source), offset, length);
  }

 private:
  Storage& For(const std::string& /*path*/) override { return *storage_; }

  std::optional<FileInfo> Recall(const std::string& identity) {
    const std::scoped_lock lock(sources_mutex_);
    const auto found = sources_.find(identity);
    return found != sources_.end() ? std::optional(found->second) : std::nullopt;
  }

  FileInfo Remember(const std::string& identity, FileInfo source) {
    const std::scoped_lock lock(sources_mutex_);
    return sources_[identity] = std::move(source);
  }

  // Each commit is read once, however many of the scan's files it has removed.
  std::optional<KeptPlace> SearchLaterCommits(const std::string& identity) {
    const std::scoped_lock lock(search_mutex_);
    if (!removed_.contains(identity)) {
      const CommitHistory history(table_);
      for (std::int64_t number = std::max(searched_, history.state().oldest_version) + 1;
           number <= history.state().newest(); ++number) {
        const std::optional<PastCommit> commit = history.Find(number);
        if (!commit || !commit->record || commit->record->keeping == CommitRecord::Keeping::kNotAtAll)
          continue;
        for (const DirectoryChange& change : commit->record->changes) {
          for (const FileInfo* file : change.RemovedDataFiles())
            removed_.emplace(IdentityOf(*file), PlaceOf(table_, number, *commit->record, change, *file));
        }
      }
      searched_ = std::max(searched_, history.state().newest_settled());
    }
    const auto found = removed_.find(identity);
    return found != removed_.end() ? std::optional(found->second) : std::nullopt;
  }

  const DirectoryTable& table_;
  const std::shared_ptr<Storage> storage_;
  const KeptPlaces& kept_;
  std::mutex sources_mutex_;
  std::map<std::string, FileInfo> sources_;
  std::mutex search_mutex_;
  KeptPlaces removed_;
  std::int64_t searched_;  // The commits up to this one are in `removed_`.
};

}  // namespace

std::shared_ptr<Storage> FollowRemovedFiles(const DirectoryTable& table, std::int64_t version,
                                            const KeptPlaces& kept) {
  return std::make_shared<FollowingStorage>(table, version, kept);
}

}  // namespace lochan

#include "table/iceberg/write/committer.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "format/decompress.h"
#include "options/iceberg_options.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/snapshot/commit_loop.h"
#include "table/snapshot/job_files.h"
#include "table/snapshot/orphans.h"

namespace lochan::iceberg {
namespace {

constexpr RetryLimit::Keys kSwapRetryOptions{option::kSwapRetries, option::kSwapTimeout, option::kSwapMinWait,
                                             option::kSwapMaxWait};

const IcebergTable& Checked(const IcebergTable* table) {
  table->CheckWritable();
  return *table;
}

// Lists `head` among the earlier metadata files, and returns those that are then too many.
std::vector<std::string> ExtendLog(nlohmann::json& document, const LocatedTable& head) {
  if (head.file().empty()) return {};
  return ExtendMetadataLog(document, head.file().starts_with('/') ? head.Record(head.file()) : head.file(),
                           head.metadata().document->value("last-updated-ms", std::int64_t{0}),
                           head.metadata().properties.Number(option::kPreviousVersions));
}

}  // namespace

// Iceberg's steps for one commit.
class Committer::Run final : private CommitLoop<Version> {
 public:
  Run(Committer& committer, const Change& change, OldMetadata old_metadata)
      : CommitLoop(committer.table_, committer.job_, {committer.table_, kSwapRetryOptions}),
        committer_(committer),
        table_(committer.table_),
        store_(*committer.store_),
        change_(change),
        old_metadata_(old_metadata),
        // Nobody else can commit to a table that is being created.
        lock_(table_.located().file().empty()
                  ? Lock::Empty()
                  : table_.services().catalog.locks->Create(table_.TargetOfLock(committer.job_.id()))) {}

  std::shared_ptr<const LocatedTable> Commit() {
    Head published;
    try {
      published = CommitLoop::Run();
    } catch (const Error& error) {
      // Unless the table says how often to try, a statement that only kept losing races runs again.
      if (error.code() == ErrorCode::kConflict && has_lost_race_ &&
          !table_.options().Has(option::kSwapRetries))
        table_.services().pins->outdated = true;
      throw;
    }
    committer_.attempts_ = attempts();
    if (!published && has_failed_to_publish_) {
      committer_.job_.KeepHeartbeat();  // An attempt may yet land, and then needs its files.
      committer_.has_attempt_in_doubt_ = true;
      return nullptr;
    }
    const auto landed = published ? attempts_.extract(landed_) : decltype(attempts_)::node_type();
    // A Hive metastore that ignores the expected value could still apply a swap whose call has failed.
    if (has_failed_to_publish_ && store_.writes_first() && !attempts_.empty()) {
      committer_.job_.KeepHeartbeat();
    } else {
      DiscardMetadata();
    }
    if (!landed) return nullptr;
    DeleteUnlisted(landed.mapped());
    return landed.mapped().table;
  }

 private:
  struct Attempt {
    std::shared_ptr<const LocatedTable> table;
    std::vector<std::string> written;
    std::vector<std::string> unlisted;  // The old metadata files that it no longer lists.
  };

  void Start() override { committer_.job_.AwaitFirstHeartbeat(); }
  void RunWithLock(const std::function<void()>& body) override { lock_->Run(body); }
  bool may_land_late() const override { return store_.may_land_late(); }

  Head ReadHead() override {
    head_ = store_.ReadHead();
    return Version{store_.NumberAfter(*head_) - 1};
  }
  // Whether a number is that of an attempt is for the store to find out.
  Head Find(std::int64_t id) override { return Version{id}; }
  bool IsDecided(const Version& tried, const Version& /*head*/) override {
    return store_.IsDecided(tried, *head_);
  }
  bool HasLanded(const Version& tried, const Version& /*found*/) override {
    if (!store_.HasLanded(tried, *head_)) return false;
    landed_ = tried.table.get();
    return true;
  }

  Head Prepare(const Head& /*head*/) override {
    has_lost_race_ = false;
    std::future<void> checking =
        std::async(LaunchFor(table_.location()), [this] { CheckNotRevoked(table_, committer_.job_); });
    std::optional<Updates> updates = change_(*head_);
    checking.get();
    if (!updates) return std::nullopt;

    const nlohmann::json& before = *head_->metadata().document;
    Version next{.id = store_.NumberAfter(*head_), .base_file = head_->file()};
    std::int64_t millis = std::max(NowMillis(), before.value("last-updated-ms", std::int64_t{0}));
    for (const nlohmann::json& update : *updates) {
      if (!update.contains("snapshot")) continue;
      // Time travel goes by the log, whose time must be the snapshot's own.
      next.snapshot_id = update["snapshot"].at("snapshot-id").get<std::int64_t>();
      millis = update["snapshot"].at("timestamp-ms");
    }
    nlohmann::json document = Updated(before, *updates, millis);
    Attempt attempt;
    if (std::string path = store_.PathAfter(*head_, NewIdWithMarkOf(committer_.job_.id())); path.empty()) {
      next.base = head_;
      next.updates = std::move(*updates);
    } else {
      attempt.unlisted = ExtendLog(document, *head_);
      if (old_metadata_ == OldMetadata::kForgotten) document["metadata-log"].clear();
      PrepareFile(document, std::move(path), next);
    }
    next.table = attempt.table =
        std::make_shared<const LocatedTable>(Metadata::Of(std::move(document)), next.file);
    store_.PathAfter(*next.table, "");  // It refuses metadata that no commit could follow.

    committer_.WriteHeld();
    if (!committer_.written_.empty())
      table_.storage()->SyncDirectory(std::string(ParentOf(committer_.written_.back())));
    attempt.written = std::exchange(committer_.written_, {});
    attempts_.emplace(next.table.get(), std::move(attempt));
    return next;
  }

  void PrepareFile(const nlohmann::json& document, std::string path, Version& next) {
    if (!committer_.directory_.empty()) path = JoinPath(committer_.directory_, FileNameOf(path));
    next.file = store_.writes_first() ? head_->Record(path) : path;
    next.bytes = document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    if (path.ends_with(".gz.metadata.json")) next.bytes = Deflate(Packing::kGzip, next.bytes);
    if (store_.writes_first()) committer_.held_.emplace_back(path, std::move(next.bytes));
  }

  bool Publish(const Version& next) override {
    if (!lock_->is_empty()) lock_->EnsureValid();
    const bool had_failed = std::exchange(has_failed_to_publish_, true);
    has_lost_race_ = !store_.Publish(next);
    has_failed_to_publish_ = had_failed;
    if (!has_lost_race_) landed_ = next.table.get();
    return !has_lost_race_;
  }

  void DiscardMetadata() override {
    std::vector<std::string> paths = std::exchange(committer_.written_, {});
    committer_.held_.clear();
    for (const Attempt& attempt : attempts_ | std::views::values)
      std::ranges::copy(attempt.written, std::back_inserter(paths));
    if (!DeleteUnused(table_, paths)) committer_.job_.KeepHeartbeat();
  }

  // Oldest first and one at a time, on which the writers of a Hadoop table rely.
  void DeleteUnlisted(const Attempt& landed) const {
    try {
      if (!landed.table->metadata().properties.Flag(option::kDeleteAfterCommit)) return;
      for (const std::string& file : landed.unlisted) {
        const std::string path = landed.table->Resolve(file);
        if (IsMetadataFile(path) && IsWithin(path, landed.table->root()) && !path.contains("/../"))
          table_.storage()->Delete(path);
      }
    } catch (const Error& error) {
      table_.context().Warn(
          Format("{} The commit is made, and VACUUM deletes that old metadata file.", error.what()));
    }
  }

  std::string HowToFindIt() const override {
    return Format("look for the lochan.job {} in the summaries of its $snapshots", committer_.job_.id());
  }

  Committer& committer_;
  const IcebergTable& table_;
  MetadataStore& store_;
  const Change& change_;
  const OldMetadata old_metadata_;
  const std::unique_ptr<Lock> lock_;
  std::shared_ptr<const LocatedTable> head_;
  std::map<const LocatedTable*, Attempt> attempts_;  // By the metadata that each would publish.
  const LocatedTable* landed_ = nullptr;
  bool has_lost_race_ = false;
  bool has_failed_to_publish_ = false;
};

Committer::Committer(const IcebergTable& table, const std::string& shared_job)
    : table_(Checked(&table)),
      job_(table, shared_job.empty() ? table.NewJobId() : NewIdWithMarkOf(shared_job)),
      store_(MakeMetadataStore(table)) {}

std::shared_ptr<const LocatedTable> Committer::Commit(const Change& change, OldMetadata old_metadata) {
  return Run(*this, change, old_metadata).Commit();
}

// A commit's few small files are written together, so that it waits for the store only once.
std::string Committer::StoreAvro(const LocatedTable& head, std::string_view prefix, std::string bytes) {
  constexpr std::size_t kMostHeld = 4;
  const std::string path = Format("{}/{}{}.avro", directory_.empty() ? MetadataDirectoryOf(head) : directory_,
                                  prefix, NewIdWithMarkOf(job_.id()));
  held_.emplace_back(path, std::move(bytes));
  if (held_.size() > kMostHeld) WriteHeld();
  return head.Record(path);
}

void Committer::WriteHeld() {
  const std::vector<std::pair<std::string, std::string>> files = std::exchange(held_, {});
  for (const auto& [path, bytes] : files) written_.push_back(path);
  ForEach(table_.context(), files.size(), files.size(),
          [&](std::size_t i) { table_.storage()->WriteNew(files[i].first, files[i].second); });
}

}  // namespace lochan::iceberg

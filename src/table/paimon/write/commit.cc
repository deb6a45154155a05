#include "table/paimon/write/commit.h"

#include <algorithm>
#include <future>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "storage/stores.h"
#include "table/paimon/features.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/modes.h"
#include "table/paimon/write/receipts.h"
#include "table/paimon/write/replace.h"
#include "table/paimon/write/watcher_reports.h"
#include "table/snapshot/commit_loop.h"
#include "table/snapshot/orphans.h"

namespace lochan::paimon {
namespace {

constexpr RetryLimit::Keys kRetryOptions{option::kCommitRetries, option::kCommitTimeout,
                                         option::kMinRetryWait, option::kMaxRetryWait};

const PaimonTable* Writable(const PaimonTable& table) {
  CheckReadable(table.schema(), table.name());
  CheckWritable(table.stored_schema(), table.name());
  return &table;
}

std::int64_t RowChange(const Entries& entries) {
  std::int64_t rows = 0;
  for (const Entry* entry : entries) rows += entry->deletes ? -entry->rows : entry->rows;
  return rows;
}

std::vector<Entry> Deleting(const Entries& files) {
  std::vector<Entry> deletes;
  for (const Entry* file : files) deletes.push_back(file->AsDelete());
  return deletes;
}

// The files that `changes` delete, and do not add again at another level.
Entries GoneFiles(const std::vector<Entry>& changes) {
  std::unordered_set<std::string_view> added;
  for (const Entry& change : changes) {
    if (!change.deletes) added.insert(change.name);
  }
  Entries gone = PointersTo(changes);
  std::erase_if(gone, [&](const Entry* file) { return added.contains(file->name); });
  return gone;
}

std::set<std::string> PartitionRowsOf(const Entries& files) {
  std::set<std::string> partitions;
  for (const Entry* file : files) partitions.insert(file->bucket.partition);
  return partitions;
}

// A snapshot whose manifest lists are not written yet, and the manifests that will go in them.
struct Draft {
  Snapshot snapshot;
  std::vector<Manifest> base;
  std::vector<Manifest> delta;
  std::int64_t deleted_files = 0;
  Entries replaced;

  void Add(const std::vector<Manifest>& manifests, std::int64_t rows) {
    delta.insert(delta.end(), manifests.begin(), manifests.end());
    *snapshot.delta_rows += rows;
    *snapshot.total_rows += rows;
    for (const Manifest& manifest : manifests) deleted_files += manifest.deleted_files;
  }
};

std::vector<PartitionDelta> DeltasOf(const PaimonTable& table, const std::vector<Manifest>& manifests) {
  std::map<std::string_view, PartitionDelta> by_partition;
  for (const Entry* file : table.manifests().Read(manifests)) {
    const auto [entry, is_new] = by_partition.try_emplace(file->bucket.partition);
    PartitionDelta& delta = entry->second;
    if (is_new && !table.key_columns().empty())
      delta.name = table.layout().PartitionName(table.layout().PartitionOf(file->bucket));
    const int sign = file->deletes ? -1 : 1;
    delta.rows += sign * file->rows;
    delta.bytes += sign * file->size;
    delta.files += sign;
    delta.newest_file_millis = std::max(delta.newest_file_millis, file->creation_millis.value_or(0));
    delta.total_buckets = file->total_buckets;
  }
  std::vector<PartitionDelta> deltas;
  for (auto& [partition, delta] : by_partition) deltas.push_back(std::move(delta));
  return deltas;
}

}  // namespace

// Paimon's steps for one commit.
class Committer::Run final : private CommitLoop<Snapshot> {
 public:
  // Completes a draft that so far changes nothing. Returns false if there is nothing to publish.
  using FillDraft = std::function<bool(const Head& head, Draft& draft)>;

  Run(Committer& committer, std::string_view kind, Extras extras = {})
      : CommitLoop(committer.table_, committer.job_, {committer.table_, kRetryOptions}),
        committer_(committer),
        table_(committer.table_),
        kind_(kind),
        extras_(std::move(extras)),
        writer_(table_, committer.job_),
        index_files_(table_, committer.job_, "", "index-") {}

  // This attempt's index files. Asking for them refuses a table with an index that lochan does not know.
  IndexEdit& Index(const Head& head) {
    if (!index_) index_.emplace(table_, head, index_files_).CheckIsKnown();
    return *index_;
  }

  ManifestWriter& writer() { return writer_; }

  // Writes the manifests of the part of the change that does not depend on the head.
  void WriteFixed(const std::vector<Entry>& entries) {
    fixed_rows_ = RowChange(PointersTo(entries));
    fixed_ = writer_.Write(PointersTo(entries));
  }

  // Merges the draft's base manifests. Other engines let a file's delete entry hide even a later add of that
  // file, and a rollback may have left such a delete for a file that `changes` move to that level again. Then
  // all the manifests are merged, which drops their deletes.
  void MergeBaseFor(const std::vector<Entry>& changes, Draft& draft) {
    if (AddsWhatWasDeleted(table_, draft.base, changes)) {
      draft.base = writer_.MergeAll(draft.base);
    } else {
      draft.base = writer_.Merge(std::move(draft.base));
    }
  }

  // Makes attempts until one lands. `fixed` is the part of the change that does not depend on the head; its
  // manifests are written once, outside the lock. `fill` adds the rest in each attempt.
  Committed Commit(const std::vector<Entry>& fixed, FillDraft fill) {
    fixed_entries_ = &fixed;
    fill_ = std::move(fill);
    result_.snapshot = CommitLoop::Run();
    result_.attempts = attempts();
    writer_.DeleteAllBut(result_.snapshot ? &*result_.snapshot : nullptr);
    DeleteIndexFilesBut(result_.snapshot && index_ ? index_->files() : std::vector<IndexFile>());
    return std::move(result_);
  }

 private:
  void DeleteIndexFilesBut(const std::vector<IndexFile>& kept) {
    std::set<std::string_view> names;
    for (const IndexFile& file : kept) names.insert(file.name);
    index_files_.DeleteAllBut([&](std::string_view name) { return names.contains(name); });
  }

  void AddExtras(const Head& head, Snapshot& next) {
    if (extras_.edit_index) extras_.edit_index(Index(head));
    if (index_ && index_->has_changed()) {
      index_->CheckIsKnown();
      next.index_manifest = index_->files().empty() ? "" : writer_.WriteIndexManifest(index_->files());
    }
    next.changelog = changelog_;
    if (!changelog_.name.empty()) next.changelog_rows = RowChange(PointersTo(extras_.changelog));
  }

  void Start() override {
    WriteFixed(*fixed_entries_);
    if (!extras_.changelog.empty()) changelog_ = writer_.WriteChangelogList(extras_.changelog);
    if (kind_ == Snapshot::kAppend && !fixed_entries_->empty()) writer_.PrepareDelta(fixed_);
    committer_.job_.AwaitFirstHeartbeat();
    // From here on, the heartbeat keeps the table from being dropped, so one check is enough. Only an
    // external table can still lose its name; Prepare() checks such a table in each attempt.
    if (!table_.definition().external) table_.CheckDefinition();
  }

  void RunWithLock(const std::function<void()>& body) override { committer_.commit_->RunWithLock(body); }
  Head ReadHead() override { return committer_.commit_->ReadHead(table_.history()); }
  Head Find(std::int64_t id) override { return table_.history().Find(id); }
  bool may_land_late() const override { return committer_.commit_->may_land_late(); }
  void DiscardMetadata() override {
    writer_.DeleteAllBut(nullptr);
    DeleteIndexFilesBut({});
  }

  Head Prepare(const Head& head) override {
    // Has an earlier run with this commit id landed? Expiry writes a snapshot's receipt before it deletes the
    // snapshot, so searching the snapshots first and the receipt last cannot miss both.
    result_.landed_before = kind_ != Snapshot::kCompact && !table_.commit_id().empty() && head &&
                            (FindCommit(table_, unsearched_, *head) || HasReceipt(table_));
    if (result_.landed_before) return std::nullopt;
    if (head) unsearched_ = head->id + 1;

    // Check for conflicts, and start the draft.
    std::future<void> checking =
        std::async(LaunchFor(table_.location()), [this] { CheckNotRevoked(table_, committer_.job_); });
    if (table_.definition().external) table_.CheckDefinition();
    Draft draft = NewDraft(head);
    checking.get();
    if (kind_ != Snapshot::kCompact) CheckReadsAreCurrent(table_, head);
    if (kind_ == Snapshot::kAppend) CheckHasRowsForColumns(table_, head);

    index_.reset();
    if (!fill_(head, draft)) return std::nullopt;
    AddExtras(head, draft.snapshot);

    draft.Add(fixed_, fixed_rows_);
    writer_.WriteLists(draft.base, draft.delta, draft.snapshot);

    result_.deleted_files = draft.deleted_files;
    result_.replaced = std::move(draft.replaced);
    if (committer_.last_step_) committer_.last_step_(draft.snapshot, result_.replaced);
    change_ = {head ? head->uuid : "",
               [this, delta = std::move(draft.delta)] { return DeltasOf(table_, delta); }};
    return std::move(draft.snapshot);
  }

  bool Publish(const Snapshot& next) override {
    try {
      if (!committer_.commit_->Commit(next, change_)) return false;
    } catch (const Error& error) {
      // The snapshot may have been published despite the error, so its partitions are reported. If it was
      // not, an extra partition in the catalog does no harm.
      if (error.code() != ErrorCode::kLockUnavailable) ReportWritten(table_, change_);
      throw;
    }
    ReportWritten(table_, change_);
    return true;
  }

  bool HasLanded(const Snapshot& tried, const Snapshot& found) override {
    return found.commit_user == tried.commit_user && found.commit_kind == tried.commit_kind &&
           found.delta.name == tried.delta.name && !table_.history().WithdrawIfIdExpired(found);
  }

  std::string HowToFindIt() const override {
    return Format("look for the commit_user {} in its $snapshots", QuoteString(committer_.user_));
  }

  // A snapshot that follows the head, and so far changes nothing.
  Draft NewDraft(const Head& head) {
    Draft draft{{.id = head ? head->id + 1 : 1,
                 .uuid = RandomUuid(),
                 .schema_id = NewestCompatibleSchema(table_),
                 .commit_user = committer_.user_,
                 .commit_kind = std::string(kind_),
                 .time_millis = NowMillis(),
                 .total_rows = 0,
                 .delta_rows = 0,
                 .fingerprint = kind_ == Snapshot::kCompact ? "" : table_.Fingerprint()}};
    if (kind_ != Snapshot::kCompact || committer_.notes_compactions_) draft.snapshot.note = committer_.note_;
    if (!head) return draft;
    Snapshot& next = draft.snapshot;
    next.time_millis = std::max(next.time_millis, head->time_millis);
    next.total_rows = head->total_rows ? *head->total_rows : RowChange(table_.manifests().Live(*head));
    next.index_manifest = head->index_manifest;
    next.watermark = head->watermark;
    next.next_row_id = head->next_row_id;
    if (head->schema_id == next.schema_id) next.statistics = head->statistics;
    draft.base = table_.manifests().Of(*head);
    return draft;
  }

  Committer& committer_;
  const PaimonTable& table_;
  const std::string_view kind_;
  const Extras extras_;
  ManifestWriter writer_;
  JobFiles index_files_;
  std::optional<IndexEdit> index_;
  Snapshot::List changelog_;
  std::vector<Manifest> fixed_;
  std::int64_t fixed_rows_ = 0;
  const std::vector<Entry>* fixed_entries_ = nullptr;
  FillDraft fill_;
  SnapshotChange change_;        // What the last draft changes.
  std::int64_t unsearched_ = 1;  // The first snapshot that has not been checked for the commit id.
  Committed result_;
};

Committer::Committer(const PaimonTable& table, const std::string& shared_job)
    : table_(*Writable(table)),
      job_(table, shared_job.empty() ? table.NewJobId() : NewIdWithMarkOf(shared_job)),
      user_(table.commit_id().empty() ? job_.id() : UserOfCommitId(table)),
      note_{table.services().note.operation, table.services().note.user, table.services().note.statement} {
  commit_ = table.NewCommit(user_);
}

Committed Committer::Append(const std::vector<Entry>& files, const std::function<bool(const Head&)>& revise,
                            const Extras& extras) {
  if (files.empty()) return {};
  Run run(*this, Snapshot::kAppend, extras);
  return run.Commit(files, [&](const Head& head, Draft& draft) {
    if (revise && revise(head)) run.WriteFixed(files);
    draft.base = run.writer().Merge(std::move(draft.base));
    return true;
  });
}

Committed Committer::AppendMerged(const std::function<std::vector<Entry>(const Head&)>& merge,
                                  const Extras& extras) {
  Run run(*this, Snapshot::kAppend, extras);
  return run.Commit({}, [&](const Head& head, Draft& draft) {
    const std::vector<Entry> changes = merge(head);
    // Other engines assume that an APPEND snapshot deletes no file.
    if (std::ranges::any_of(changes, &Entry::deletes)) {
      run.Index(head);
      draft.snapshot.commit_kind = Snapshot::kOverwrite;
    }
    run.MergeBaseFor(changes, draft);
    draft.Add(run.writer().Write(PointersTo(changes)), RowChange(PointersTo(changes)));
    return true;
  });
}

void Committer::Fence() {
  Run(*this, Snapshot::kCompact).Commit({}, [](const Head& /*head*/, Draft& /*draft*/) { return true; });
}

Committed Committer::Overwrite(const std::vector<Entry>& files,
                               const std::vector<PartitionPattern>& partitions, const Extras& extras) {
  return Replace(files, [&](const Head& head) { return table_.Files(head, partitions); }, extras);
}

Committed Committer::Replace(const std::vector<Entry>& files,
                             const std::function<Entries(const Head&)>& choose, const Extras& extras) {
  Run run(*this, Snapshot::kOverwrite, extras);
  return run.Commit(files, [&](const Head& head, Draft& draft) {
    draft.replaced = choose(head);
    const std::vector<Entry> deletes = Deleting(draft.replaced);
    if (deletes.empty() && files.empty() && !extras.edit_index) return false;
    if (table_.layout().has_key()) {
      run.Index(head).DropPartitions(PartitionRowsOf(draft.replaced));
    } else if (!deletes.empty()) {
      run.Index(head).ChangeVectors(draft.replaced, {});
    }
    draft.base = run.writer().Merge(std::move(draft.base));
    draft.Add(run.writer().Write(PointersTo(deletes)), RowChange(PointersTo(deletes)));
    return true;
  });
}

Committed Committer::Compact(const Head& read, const Rewritten& changes) {
  if (changes.files.empty()) return {};
  Run run(*this, Snapshot::kCompact, {changes.changelog});
  return run.Commit(changes.files, [&](const Head& head, Draft& draft) {
    CheckCompaction(table_, read, head, changes.files);
    run.Index(head).ChangeVectors(GoneFiles(changes.files), changes.deleted_rows);
    run.MergeBaseFor(changes.files, draft);
    return true;
  });
}

Committed Committer::ReplaceManifests(const Snapshot& head, const std::vector<Manifest>& base,
                                      const std::vector<Manifest>& delta, std::int64_t total_rows) {
  return Run(*this, Snapshot::kOverwrite).Commit({}, [&](const Head& now, Draft& draft) {
    draft.base = base;
    draft.delta = delta;
    draft.snapshot.total_rows = total_rows;
    return now && now->id == head.id;
  });
}

Committed Committer::RollBackAsLatest(const Snapshot& target, bool guards, const PartitionChooser& choose,
                                      const std::function<void(std::int64_t, Entries&)>& keep) {
  Run run(*this, Snapshot::kOverwrite);
  return run.Commit({}, [&](const Head& head, Draft& draft) {
    auto [replaced, restored, revised, is_whole] = FindRollback(table_, head, target, choose);
    if (replaced.empty() && restored.empty() && revised.empty()) return false;

    const Entries originals = restored;
    keep(draft.snapshot.id, restored);
    std::map<std::string, std::string> copies;
    for (std::size_t i = 0; i < restored.size(); ++i) {
      if (restored[i] != originals[i]) copies[originals[i]->name] = restored[i]->name;
    }
    if (is_whole && copies.empty() && guards) {
      draft.snapshot.index_manifest = target.index_manifest;
    } else {
      std::set<std::string> partitions = PartitionRowsOf(replaced);
      partitions.merge(PartitionRowsOf(restored));
      partitions.merge(PartitionRowsOf(revised));
      run.Index(head).TakePartitions(partitions, target);
      run.Index(head).FollowCopies(copies, !guards);
    }

    const std::vector<Entry> deletes = Deleting(replaced);
    draft.replaced = std::move(replaced);
    std::ranges::copy(revised, std::back_inserter(draft.replaced));
    Entries changes = PointersTo(deletes);
    std::ranges::copy(restored, std::back_inserter(changes));
    // Merging drops the old deletes, which other engines would let hide the restored files.
    draft.base = run.writer().MergeAll(draft.base);
    draft.Add(run.writer().Write(changes), RowChange(changes));

    if (!is_whole) return true;
    draft.snapshot.watermark = target.watermark;
    draft.snapshot.statistics =
        guards && target.schema_id == draft.snapshot.schema_id ? target.statistics : "";
    return true;
  });
}

Committed Committer::CompactManifests() {
  Run run(*this, Snapshot::kCompact);
  return run.Commit({}, [&](const Head& /*head*/, Draft& draft) {
    const std::vector<Manifest> before = std::exchange(draft.base, run.writer().MergeAll(draft.base));
    return !std::ranges::equal(before, draft.base, {}, &Manifest::name, &Manifest::name);
  });
}

Committed Committer::PurgeManifests() {
  Run run(*this, Snapshot::kCompact);
  return run.Commit({}, [&](const Head& head, Draft& draft) {
    // A partition keeps its hash index when a compaction drops its last rows.
    std::set<std::string> emptied;
    for (const IndexFile& file : table_.manifests().IndexFiles(head)) emptied.insert(file.bucket.partition);
    for (const std::string& partition : PartitionRowsOf(table_.Files(head))) emptied.erase(partition);
    if (!emptied.empty()) run.Index(head).DropPartitions(emptied);
    draft.base = run.writer().MergeAll(draft.base);
    draft.snapshot.statistics.clear();
    return true;
  });
}

}  // namespace lochan::paimon

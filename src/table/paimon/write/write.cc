#include <algorithm>
#include <future>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/paimon_options.h"
#include "storage/stores.h"
#include "table/packed.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/automatic_tags.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/maintain/optimize.h"
#include "table/paimon/maintain/recover.h"
#include "table/paimon/metadata/packed.h"
#include "table/paimon/read/merge_engine.h"
#include "table/paimon/read/merge_reader.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/markers.h"
#include "table/paimon/write/modes.h"
#include "table/paimon/write/receipts.h"
#include "table/paimon/write/renumber.h"
#include "table/paimon/write/replace.h"
#include "table/paimon/write/stage.h"
#include "table/paimon/write/watcher_reports.h"
#include "table/write/marker_rule.h"
#include "table/write/shared_write.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

using enum WriteMode::Kind;

// A worker's data files, its changelog, and both as they are staged.
using StagedPart = std::tuple<std::vector<Entry>, std::vector<Entry>, std::vector<StagedFile>>;

// One write: stages the rows, commits them, and then marks, compacts and expires. If it fails before the
// commit, it deletes its files and restores the markers. If the outcome is unknown, it keeps the files.
class PaimonWrite {
 public:
  PaimonWrite(const PaimonTable& table, const WriteMode& mode, std::string shared_job = "")
      : table_(table),
        mode_(mode),
        shared_job_(std::move(shared_job)),
        committer_(table, shared_job_),
        output_(table, committer_.job()),
        marks_all_(WritesKeepMarkers(table)) {
    CheckMode(table, mode);
  }

  WriteSummary Run(RowSource* rows) && {
    try {
      std::future<std::vector<std::string>> others = FindOtherJobs();
      if (rows != nullptr) Timed(summary_.phases, "stage", [&] { Stage(*rows); });
      Timed(summary_.phases, "commit", [&] {
        if (others.valid()) other_jobs_ = others.get();
        CommitUnlessRepeated();
      });
    } catch (const std::exception&) {
      const Error error = CurrentError();
      if (error.code() == ErrorCode::kCommitUnknown) throw;
      Undo();
      throw NotPublished(table_, error);
    }
    return Conclude();
  }

  // Commits the parts that a shared write's workers staged. Their files are never deleted after a failure,
  // since another run may be committing them.
  WriteSummary RunShared(const std::vector<std::string>& parts) && {
    std::vector<StagedFile> staged;
    for (const std::string& part : parts) {
      auto [entries, changelog, files] = Unpack<StagedPart>(part);
      std::ranges::move(changelog, std::back_inserter(extras_.changelog));
      std::ranges::move(entries, std::back_inserter(files_));
      std::ranges::move(files, std::back_inserter(staged));
    }
    try {
      Timed(summary_.phases, "publish", [&] {
        ForEach(
            table_.context(), table_.Width(option::kPublishThreads), staged.size(),
            [&](std::size_t i) { table_.storage()->Publish(staged[i]); }, "publishing files");
      });
      Timed(summary_.phases, "commit", [&] {
        CompactOverwrite();
        Commit(Replaced(table_, mode_, files_));
      });
    } catch (const std::exception&) {
      if (CurrentError().code() != ErrorCode::kCommitUnknown) Undo();
      throw;
    }

    // Delete the workers' files that were merged or renumbered into others.
    std::set<std::string_view> named;
    for (const Entry& file : published()) named.insert(file.name);
    for (const Entry& file : extras_.changelog) named.insert(file.name);
    std::vector<std::string> merged;
    for (const StagedFile& file : staged) {
      if (!named.contains(FileNameOf(file.path)) && !summary_.landed_before) merged.push_back(file.path);
    }
    DeleteUnused(table_, merged);
    return Conclude();
  }

  // Commits files that were staged for the table's new schema before that was stored.
  WriteSummary RunStaged(StagedRows rows, DataFiles& staged) && {
    Adopt(std::move(rows));
    try {
      Timed(summary_.phases, "commit", [&] {
        CompactOverwrite();
        Commit(Replaced(table_, mode_, files_));
      });
    } catch (const std::exception&) {
      if (CurrentError().code() != ErrorCode::kCommitUnknown) Undo();
      throw;
    }
    if (summary_.landed_before) {
      staged.DeleteAll();
    } else {
      staged.DeleteDataBut(files_);
      staged.DeleteIndexesBut(indexes_);
    }
    return Conclude();
  }

  std::optional<std::int64_t> Drop(const std::vector<PartitionPattern>& patterns) && {
    try {
      Commit(patterns);
    } catch (const std::exception&) {
      if (CurrentError().code() != ErrorCode::kCommitUnknown) Undo();
      throw;
    }
    return Conclude().version;
  }

  // Runs the steps after the commit, for a write whose job died after it had published `snapshot`.
  void Resume(const Snapshot& snapshot) && {
    latest_ = table_.Current();
    for (const Entry* entry : table_.manifests().Read(table_.manifests().List(snapshot.delta))) {
      if (!entry->deletes) files_.push_back(*entry);
    }
    markers_.emplace(table_, committer_,
                     table_.PartitionsOf(table_.Files(latest_, PatternsOf(table_.layout(), files_))),
                     marks_all_);
    for (const std::string& job : ListJobsWithPendingMarkers(table_)) {
      if (JobLiveness(table_, nullptr).Check(job).dead && HasPublished(table_, job))
        SettleMarkers(table_, job);
    }
    FollowUp(snapshot);
  }

 private:
  MergeEngine::Kind engine() const { return MergeEngine::KindOf(table_.options()); }
  const std::vector<Entry>& published() const { return merged_ ? *merged_ : files_; }

  // Lists the other jobs in the background, since one may be an interrupted run of this same append. The
  // future is invalid if no such check is needed, as when a second run would leave the same rows.
  std::future<std::vector<std::string>> FindOtherJobs() {
    using enum MergeEngine::Kind;
    if (mode_.kind != kAppend || !table_.commit_id().empty() || table_.services().create ||
        (table_.layout().has_key() && (engine() == kDeduplicate || engine() == kFirstRow)))
      return {};
    return std::async(LaunchFor(table_.location()), [this] {
      std::vector<std::string> jobs = ListJobs(table_);
      std::erase(jobs, committer_.job().id());
      return jobs;
    });
  }

  // Commits, unless an interrupted run of this append has landed. That run's snapshot may still be in flight
  // and land between this run's attempts; then the check is made again.
  void CommitUnlessRepeated() {
    while (true) {
      summary_.landed_before = RepeatsInterruptedAppend(table_, other_jobs_, files_);
      if (summary_.landed_before) return;
      try {
        return Commit(Replaced(table_, mode_, files_));
      } catch (const Error& error) {
        if (!std::exchange(dead_append_landed_, false) || error.code() != ErrorCode::kConflict) throw;
        markers_->RestoreOld();
      }
    }
  }

  void Undo() {
    if (markers_) markers_->RestoreOld();
    // A table that is being created may have its snapshot already. Then the creator's claim on the directory
    // deletes the snapshot and the files together.
    if (!latest_ || !table_.services().create) output_.DeleteAll();
  }

  WriteSummary Conclude() {
    if (summary_.landed_before) {
      Undo();
      return {table_.name(), true};
    }
    if (rewrote_) output_.DeleteDataBut(published());
    output_.DeleteIndexesBut(indexes_);
    Summarize();
    FollowUp(std::optional(latest_));  // A copy, since compaction changes `latest_`.
    return std::move(summary_);
  }

  // The steps after the commit. The receipt is written only if marking and compaction did not fail, since it
  // also tells a retry that they are done.
  void FollowUp(const std::optional<Snapshot>& own) {
    const bool maintains = latest_ && !table_.options().Flag(option::kWriteOnly) && !table_.services().create;
    // Where queries pass over level 0, a partition is complete only after the compaction.
    const bool compacts = maintains && !overwrites() && !merged_;
    const bool compacts_first = compacts && table_.layout().hides_level_0;
    if (compacts_first) RunAfterCommit("compact", [&] { CompactAfterWrite(); });
    if (compacts_first && !follow_up_failed_) summary_.version = summary_.snapshot_id = latest_->id;
    if (markers_->has_work() && !follow_up_failed_)
      RunAfterCommit("mark",
                     [&] { summary_.marked_partitions = markers_->Finish(latest_ ? latest_->id : as_of_); });
    if (compacts && !compacts_first) RunAfterCommit("compact", [&] { CompactAfterWrite(); });
    if (latest_ && KeepsTags(table_)) RunAfterCommit("tag", [&] { KeepTags(table_, *latest_); });
    if (!table_.commit_id().empty() && !follow_up_failed_ && (own || table_.services().create)) {
      const Snapshot idle{.commit_user = committer_.user(), .fingerprint = table_.Fingerprint()};
      RunAfterCommit("receipt", [&] { WriteReceipt(table_.history(), own.value_or(idle)); });
    }
    if (maintains && table_.history().branch().empty())
      RunAfterCommit("expire", [&] { ExpireSnapshots(table_, *latest_, Retention::Of(table_)); });
  }

  bool overwrites() const {
    return mode_.kind != kAppend && mode_.kind != kDelete && mode_.kind != kReplaceByKey;
  }

  // Runs a step after the commit, and turns its failure into a warning: the rows are published, and a
  // scheduler that saw an error would append them again. Unless readers wait for the step, a cancellation or
  // a lost race (to compact or expire the same files) is not even worth a warning.
  void RunAfterCommit(const std::string& name, const std::function<void()>& step) {
    Timed(summary_.phases, name, [&] {
      try {
        step();
      } catch (const std::exception&) {
        const Error error = CurrentError();
        const bool shows_rows = name == "compact" && OwesCompaction(table_.layout());
        if (name != "mark" && !shows_rows &&
            (error.code() == ErrorCode::kConflict || error.code() == ErrorCode::kCancelled))
          return;
        follow_up_failed_ = true;
        table_.context().Warn(
            Format("{}\nThe rows are published, so do not write them again. Only the step '{}' failed.{}",
                   error.what(), name,
                   shows_rows ? " Some readers see them only after CALL sys.compact, or the next write there."
                              : ""));
      }
    });
  }

  void Stage(RowSource& rows) {
    const bool adds = mode_.kind == kReplaceByKey || mode_.kind == kRewrite;
    Adopt(paimon::Stage(table_, {adds ? kAppend : mode_.kind, mode_.deleted_rows}, rows, output_));
    CompactOverwrite();
  }

  void Adopt(StagedRows staged) {
    files_ = std::move(staged.files);
    summary_.rows -= staged.given_deletes;
    extras_.changelog = std::move(staged.changelog);
    if (!staged.hashes || files_.empty()) return;
    extras_.edit_index = [this, hashes = staged.hashes](IndexEdit& edit) {
      hashes->ApplyTo(edit);
      indexes_ = edit.files();
    };
  }

  // The files of an overwrite or of a new table will be all that their buckets hold, so they are compacted
  // before the commit.
  void CompactOverwrite() {
    if ((!overwrites() && !table_.services().create) || !table_.layout().has_key()) return;
    Renumber(table_, {}, files_, output_);
    files_ = MergedWith({});
    output_.DeleteDataBut(files_);
  }

  // The changes that put all the rows of this write, and of `live`, into one run for each bucket.
  std::vector<Entry> MergedWith(Entries live) {
    std::map<std::string, Entry> own;
    for (const Entry& file : files_) {
      live.push_back(&file);
      own.emplace(file.Identity(), file);
    }
    // As in Java, an overwrite has no changelog. A table's first rows do.
    Rewritten rewritten = Rewrite(table_, std::nullopt, live,
                                  overwrites() ? Compaction::kUnlogged : Compaction::kFull, output_);
    std::ranges::move(rewritten.changelog, std::back_inserter(extras_.changelog));
    std::vector<Entry> changes = std::move(rewritten.files);

    // This write's own files are in no snapshot yet: those that were merged need no delete, and the others
    // need an add.
    std::erase_if(changes,
                  [&](const Entry& change) { return change.deletes && own.erase(change.Identity()) > 0; });
    for (auto& [identity, file] : own) changes.push_back(std::move(file));
    return changes;
  }

  // The head's files in the buckets that this write has rows for.
  Entries LiveFilesInOwnBuckets(const std::optional<Snapshot>& head) const {
    std::set<Bucket> buckets;
    for (const Entry& file : files_) buckets.insert(file.bucket);
    Entries live = table_.Files(head, PatternsOf(table_.layout(), files_));
    std::erase_if(live, [&](const Entry* file) { return !buckets.contains(file->bucket); });
    return live;
  }

  Committed Append() {
    if (!table_.layout().has_key() || files_.empty() || table_.services().create)
      return committer_.Append(files_, nullptr, extras_);
    const auto renumber = [&](const Committer::Head& head) {
      if (HasOtherBucketCounts(table_, head, files_)) table_.FailOutdated("chose the buckets of");
      const bool changed = Renumber(table_, LiveFilesInOwnBuckets(head), files_, output_);
      rewrote_ = rewrote_ || changed;
      return changed;
    };
    if (engine() != MergeEngine::Kind::kFirstRow || table_.options().Flag(option::kWriteOnly) ||
        table_.layout().compacts_by_lookup)
      return committer_.Append(files_, renumber, extras_);
    // Readers of a first-row table skip level 0, so new rows are merged into a higher level in the same
    // commit.
    std::optional<Entries> merged_with;
    std::vector<Entry> changes;
    return committer_.AppendMerged(
        [&](const Committer::Head& head) {
          if (head && head->schema_id > table_.stored_schema().id) table_.FailOutdated("altered");
          if (renumber(head) || merged_with != LiveFilesInOwnBuckets(head)) {
            merged_with = LiveFilesInOwnBuckets(head);
            changes = MergedWith(*merged_with);
          }
          rewrote_ = true;
          merged_.emplace();
          std::ranges::copy_if(changes, std::back_inserter(*merged_), std::not_fn(&Entry::deletes));
          return changes;
        },
        extras_);
  }

  Committed CommitFiles(const std::vector<PartitionPattern>& patterns) {
    if (!overwrites()) return Append();
    if (mode_.kind != kRewrite) return committer_.Overwrite(files_, patterns, extras_);
    RewrittenPartitions found = FindRewritten(table_, table_.Pinned(), mode_);
    if (found.removed.empty() && found.deleted_rows.empty()) return committer_.Append(files_);
    if (!found.deleted_rows.empty())
      extras_.edit_index = [&](IndexEdit& edit) { edit.ChangeVectors({}, found.deleted_rows); };
    const auto choose = [&](const Committer::Head& head) {
      found = FindRewritten(table_, head, mode_);
      return found.removed;
    };
    return committer_.Replace(files_, choose, std::exchange(extras_, {}));
  }

  void Commit(const std::vector<PartitionPattern>& patterns) {
    const PartitionSet with_rows = table_.PartitionsOf(PointersTo(files_));
    written_ = with_rows;
    if (const std::optional<Partition> named = StaticPartition(table_, mode_)) written_.insert(*named);
    // A partition that keeps some of its files is complete afterwards too.
    if (mode_.kind == kRewrite)
      written_.merge(table_.PartitionsOf(FindRewritten(table_, table_.Pinned(), mode_).staying));
    // A partition without files may have a marker too, so also unmark the partitions that the statement
    // names.
    PartitionSet named = mode_.kind == kAppend ? PartitionSet() : written_;
    for (const PartitionPattern& pattern : patterns) {
      if (pattern.size() != table_.names().depth() || std::ranges::contains(pattern, std::optional<Value>()))
        continue;
      named.insert(std::ranges::to<Partition>(
          pattern | std::views::transform([](const auto& value) { return *value; })));
    }

    if (mode_.counts != nullptr) {
      committer_.note().rows_added = mode_.counts->added();
      committer_.note().rows_removed = mode_.counts->removed();
    }
    markers_.emplace(table_, committer_, written_, marks_all_);
    std::int64_t first_attempt = 0;
    committer_.BeforePublishing([&](const Snapshot& next, const Entries& replaced) {
      if (first_attempt == 0) first_attempt = next.id;
      dead_append_landed_ =
          next.id > first_attempt && HasDeadJobAppended(table_, other_jobs_, first_attempt, next.id - 1);
      if (dead_append_landed_) Fail(ErrorCode::kConflict, "A dead job's append has landed.");
      if (!shared_job_.empty()) RequireOpen(table_, shared_job_);
      PartitionSet partitions = table_.PartitionsOf(replaced);
      CheckCoverage(table_, mode_, partitions, with_rows);
      partitions.insert(named.begin(), named.end());
      markers_->RemoveOld(next.id, partitions);
    });

    const Committed committed = CommitFiles(patterns);
    committer_.BeforePublishing(nullptr);

    // With nothing to commit, the step above never ran, but the named partitions' markers must still change.
    if (!committed.snapshot && !committed.landed_before && !named.empty()) {
      as_of_ = table_.Current().value_or(Snapshot()).id;
      markers_->RemoveOld(as_of_ + 1, named);
    }

    latest_ = committed.snapshot;
    if (table_.services().create) table_.services().create();
    summary_.landed_before = committed.landed_before;
    summary_.attempts = std::max<std::int64_t>(committed.attempts, 1);
    summary_.deleted_files = std::ssize(committed.replaced);
    summary_.deleted_rows = CountLiveRows(committed.replaced, table_.layout());
  }

  // If another writer's compaction gets in the way of one that is owed, it may not have taken this write's
  // files.
  void CompactAfterWrite() {
    constexpr int kAttempts = 20;
    for (int attempt = 1;; ++attempt) {
      try {
        const Committed committed =
            Compact(table_, committer_, PatternsOf(table_.layout(), files_), Compaction::kIfDue);
        if (committed.snapshot) latest_ = committed.snapshot;
        if (!committed.snapshot && table_.layout().hides_level_0) latest_ = table_.Current();
        return;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kConflict || !OwesCompaction(table_.layout()) || attempt == kAttempts)
          throw;
      }
    }
  }

  void Summarize() {
    summary_.table = table_.name();
    if (latest_) summary_.version = summary_.snapshot_id = latest_->id;
    for (const Partition& partition : written_) {
      if (!partition.empty()) summary_.partitions.push_back(table_.names().Display(partition));
    }
    for (const Entry& file : files_) {
      if (mode_.kind == kDelete) {
        *summary_.deleted_rows += file.rows;
      } else {
        summary_.rows += file.rows;
      }
      summary_.bytes += file.size;
      ++summary_.files;
    }
  }

  const PaimonTable& table_;
  const WriteMode& mode_;
  const std::string shared_job_;
  Committer committer_;
  DataFiles output_;
  const bool marks_all_;
  std::optional<MarkerChange> markers_;
  std::vector<Entry> files_;
  Extras extras_;
  std::vector<IndexFile> indexes_;  // Those of the last attempt, if the write has hashes.
  // The files that were published instead of `files_`, if those were merged.
  std::optional<std::vector<Entry>> merged_;
  std::vector<std::string> other_jobs_;
  bool dead_append_landed_ = false;  // An append by a dead job of `other_jobs_` landed between two attempts.
  bool rewrote_ = false;
  PartitionSet written_;
  std::optional<Snapshot> latest_;
  std::int64_t as_of_ = 0;  // The head, if there was nothing to change.
  bool follow_up_failed_ = false;
  WriteSummary summary_;
};

}  // namespace

WriteSummary PaimonTable::Write(const WriteMode& mode, RowSource* rows) const {
  return mode.keeps_rows ? WriteSorted(*this, mode, *rows) : PaimonWrite(*this, mode).Run(rows);
}

WriteSummary CommitReplacement(const PaimonTable& table, StagedRows rows, DataFiles& output) {
  const WriteMode mode{kOverwrite, PartitionPattern(table.key_columns().size())};
  return PaimonWrite(table, mode).RunStaged(std::move(rows), output);
}

// A writer's heartbeat comes before its check of the schema. An empty snapshot makes it check again.
void PaimonTable::FenceWriters() const {
  if (JobLiveness(*this, nullptr).FindLiveJob()) Committer(*this).Fence();
}

void PaimonTable::CheckWrite(const WriteMode& mode) const {
  CheckWritable(stored_, name());
  CheckMode(*this, mode);
  WritesKeepMarkers(*this);
  if (layout_.has_key() && layout_.buckets == -1) {
    Fail(ErrorCode::kUnsupported,
         "{} has dynamic buckets, which many workers cannot assign: two could put one key in different "
         "buckets. Write it from one process, or have the workers write another table and INSERT from that.",
         name());
  }
}

std::string PaimonTable::LayoutOfFiles() const {
  return Format("{}{}{}", ShapeOf(schema()), layout_.buckets,
                layout_.changelog == Changelog::kInput ? " with input" : "");
}

std::string PaimonTable::StagePart(const std::string& job, const WriteMode& mode, std::int32_t task,
                                   RowSource& rows) const {
  Job own(*this, NewIdWithMarkOf(job));
  DataFiles files(*this, own, job);
  try {
    StagedRows staged = Stage(*this, {.kind = mode.kind, .task = task}, rows, files);
    return Pack(StagedPart{std::move(staged.files), std::move(staged.changelog), files.Staged()});
  } catch (const std::exception&) {
    files.DiscardStaged(NotPublished(*this, CurrentError()));
  }
}

WriteSummary PaimonTable::CommitParts(const std::string& job, const WriteMode& mode,
                                      const std::vector<std::string>& parts) const {
  return PaimonWrite(*this, mode, job).RunShared(parts);
}

void PaimonTable::LeaveReceipt() const {
  WriteReceipt(history(), {.commit_user = UserOfCommitId(*this), .fingerprint = Fingerprint()});
}

bool PaimonTable::HasLanded() const {
  if (commit_id().empty()) return false;
  const std::optional<Snapshot> head = history_->Latest();
  const std::optional<Snapshot> own = head ? FindCommit(*this, 1, *head) : std::nullopt;
  if (HasReceipt(*this)) return true;
  if (own && is_writer()) PaimonWrite(*this, {}).Resume(*own);
  return own.has_value();
}

std::optional<std::int64_t> PaimonTable::DropPartitions(const std::vector<PartitionPattern>& patterns) const {
  const std::vector<Partition> dropped =
      services().catalog.watcher ? Partitions(patterns) : std::vector<Partition>();
  const std::optional<std::int64_t> version = PaimonWrite(*this, {kTruncate}).Drop(patterns);
  ReportDropped(*this, dropped);
  return version;
}

}  // namespace lochan::paimon

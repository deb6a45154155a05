#include <arrow/record_batch.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/paimon_options.h"
#include "base/task_window.h"
#include "table/paimon/compact.h"
#include "table/paimon/expire.h"
#include "table/paimon/features.h"
#include "table/paimon/markers.h"
#include "table/paimon/merge_engine.h"
#include "table/paimon/packed.h"
#include "table/paimon/stage.h"
#include "table/shared_write.h"

namespace lochan::paimon {
namespace {

using enum WriteMode::Kind;

void CheckMode(const PaimonTable& table, const WriteMode& mode) {
  if (mode.kind != kDelete) return;
  const Options& options = table.schema().options;
  if (MergeEngine::HonoursDeletes(options)) return;
  const std::string engine = options.Text(option::kMergeEngine);
  Fail(ErrorCode::kUnsupported, "DELETE cannot remove rows from {}, which sets '{}'. Use INSERT OVERWRITE{}.",
       table.name(), options.Flag(option::kIgnoreDelete) ? "ignore-delete" : "merge-engine' = '" + engine,
       options.Flag(option::kIgnoreDelete) || engine == "first-row"
           ? ""
           : std::format(", or set '{}.remove-record-on-delete'", engine));
}

std::vector<PartitionPattern> Replaced(const PaimonTable& table, const WriteMode& mode,
                                       const std::vector<Entry>& files) {
  if (mode.kind == kAppend || mode.kind == kDelete) return {};
  return mode.kind == kDynamicOverwrite ? PatternsOf(table.layout(), files)
                                        : table.WithBlanks(std::vector(1, mode.values));
}

using StagedPart = std::pair<std::vector<Entry>, std::vector<StagedFile>>;

class PaimonWrite {
 public:
  PaimonWrite(const PaimonTable& table, const WriteMode& mode)
      : table_(table),
        mode_(mode),
        committer_(table, table.UserOfWrite()),
        output_(table),
        markers_(table.WritesKeepMarkers()) {
    CheckMode(table, mode);
  }

  WriteSummary Run(RowSource* rows) && {
    try {
      if (rows != nullptr) Timed(summary_.phases, "stage", [&] { Stage(*rows); });
      Timed(summary_.phases, "commit", [&] { Commit(); });
    } catch (const std::exception&) {
      const Error error = CurrentError();
      if (error.code() == ErrorCode::kCommitUnknown) throw;
      output_.DeleteAllBut();
      throw NotPublished(table_, error);
    }
    if (summary_.landed_before) {
      output_.DeleteAllBut();
      return {table_.name(), true};
    }
    return Conclude();
  }

  // The workers' files are never deleted after a failure, since another try may be committing them.
  WriteSummary RunShared(const std::string& job, const std::vector<std::string>& parts) && {
    committer_.Require([&] { RequireOpen(table_, job); });
    std::vector<StagedFile> staged;
    for (const std::string& part : parts) {
      auto [entries, files] = Unpack<StagedPart>(part);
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
        Commit();
      });
      committer_.Require([] {});
    } catch (const std::exception&) {
      if (CurrentError().code() != ErrorCode::kCommitUnknown) output_.DeleteAllBut();
      throw;
    }
    if (summary_.landed_before) {
      output_.DeleteAllBut();
      return {table_.name(), true};
    }
    std::set<std::string_view> named;
    for (const Entry& file : files_) named.insert(file.name);
    std::vector<std::string> merged;
    for (const StagedFile& file : staged) {
      if (!named.contains(FileNameOf(file.path))) merged.push_back(file.path);
    }
    DeleteUnused(table_, merged);
    return Conclude();
  }

  // For a write whose job died after it had published `snapshot`.
  void Resume(const Snapshot& snapshot) && {
    latest_ = table_.Current();
    for (const Entry* entry : table_.manifests().Read(table_.manifests().List(snapshot.delta.name))) {
      if (!entry->deletes) files_.push_back(*entry);
    }
    std::set<Partition, PartitionLess> still_there;
    for (const Entry* file : table_.Files(latest_, PatternsOf(table_.layout(), files_)))
      still_there.insert(table_.layout().PartitionOf(file->bucket));
    written_.assign(still_there.begin(), still_there.end());
    FollowUp(snapshot);
  }

 private:
  WriteSummary Conclude() {
    Summarize();
    FollowUp(std::optional(latest_));  // A copy, since compaction moves on.
    return std::move(summary_);
  }

  // The receipt also tells a retry that the steps before it are done.
  void FollowUp(const std::optional<Snapshot>& own) {
    const bool maintains = latest_ && !table_.options().Flag(option::kWriteOnly);
    if (maintains && !overwrites()) Afterwards("compact", [&] { CompactIfDue(); });
    if (markers_ && !written_.empty())
      Afterwards("mark", [&] { summary_.marked_partitions = table_.MarkDone(written_, false); });
    if (own && !table_.commit_id().empty() && !fell_short_)
      Afterwards("receipt", [&] { WriteReceipt(table_.history(), *own); });
    if (maintains && table_.history().branch().empty())
      Afterwards("expire", [&] { ExpireSnapshots(table_, *latest_, Retention::Of(table_)); });
  }

  bool overwrites() const { return mode_.kind != kAppend && mode_.kind != kDelete; }

  // The write is published, and stays so. To report it as failed would have a scheduler append it again.
  // Losing a race to compact or expire the same files is no news.
  void Afterwards(const std::string& name, const std::function<void()>& step) {
    Timed(summary_.phases, name, [&] {
      try {
        step();
      } catch (const std::exception&) {
        const Error error = CurrentError();
        if (name != "mark" && (error.code() == ErrorCode::kConflict || error.code() == ErrorCode::kCancelled))
          return;
        fell_short_ = true;
        table_.context().Warn(
            std::format("{}\nThe rows are published, so do not write them again. Only the step '{}' failed.",
                        error.what(), name));
      }
    });
  }

  void Stage(RowSource& rows) {
    files_ = paimon::Stage(table_, mode_.kind, rows, output_);
    CompactOverwrite();
  }

  // These files will be all that their buckets hold, so they start out compacted.
  void CompactOverwrite() {
    if (!overwrites() || !table_.layout().has_key()) return;
    Entries staged;
    for (const Entry& file : files_) staged.push_back(&file);
    std::set<std::string> replaced;
    for (Entry& change : Rewrite(table_, staged, Compaction::kFull, output_))
      change.deletes ? void(replaced.insert(change.Identity())) : files_.push_back(std::move(change));
    std::erase_if(files_, [&](const Entry& file) { return replaced.contains(file.Identity()); });
    output_.DeleteAllBut(files_);
  }

  void Commit() {
    const std::vector<PartitionPattern> replaced = Replaced(table_, mode_, files_);
    std::set<Partition, PartitionLess> written;
    for (const Entry& file : files_) written.insert(table_.layout().PartitionOf(file.bucket));
    if (const std::optional<Partition> named = StaticPartition(table_, mode_)) written.insert(*named);
    if (markers_ && overwrites() && mode_.kind != kDynamicOverwrite) {
      std::vector<Partition> emptied = table_.Partitions(mode_.values);
      std::erase_if(emptied, [&](const Partition& partition) { return written.contains(partition); });
      DeleteMarkers(table_, emptied);
    }
    written_.assign(written.begin(), written.end());
    const Committed committed =
        overwrites() ? committer_.Overwrite(files_, replaced) : committer_.Append(files_);
    latest_ = committed.snapshot;
    summary_.landed_before = committed.landed_before;
    summary_.attempts = std::max<std::int64_t>(committed.attempts, 1);
    summary_.deleted_files = committed.deleted_files;
  }

  // Readers of a first-row table pass over level 0, so its new rows must move up before anyone sees them.
  void CompactIfDue() {
    constexpr int kAttempts = 20;
    const bool must =
        table_.layout().has_key() && MergeEngine::KindOf(table_.options()) == MergeEngine::Kind::kFirstRow;
    for (int attempt = 1;; ++attempt) {
      try {
        const Committed committed = Compact(table_, committer_, PatternsOf(table_.layout(), files_),
                                            must ? Compaction::kFull : Compaction::kIfDue);
        if (committed.snapshot) latest_ = committed.snapshot;
        return;
      } catch (const Error& error) {
        if (!must) throw;
        if (error.code() == ErrorCode::kConflict && attempt < kAttempts) continue;
        throw Error(ErrorCode::kIo,
                    std::format("{} Readers see the new rows after CALL sys.compact.", error.what()));
      }
    }
  }

  void Summarize() {
    summary_.table = table_.name();
    if (latest_) summary_.snapshot_id = latest_->id;
    for (const Partition& partition : written_) {
      if (!partition.empty()) summary_.partitions.push_back(table_.names().Display(partition));
    }
    for (const Entry& file : files_) {
      (mode_.kind == kDelete ? summary_.deleted_rows : summary_.rows) += file.rows;
      summary_.bytes += file.size;
      ++summary_.files;
    }
  }

  const PaimonTable& table_;
  const WriteMode& mode_;
  Committer committer_;
  DataFiles output_;
  const bool markers_;
  std::vector<Entry> files_;
  std::vector<Partition> written_;
  std::optional<Snapshot> latest_;
  bool fell_short_ = false;
  WriteSummary summary_;
};

}  // namespace

WriteSummary PaimonTable::Write(const WriteMode& mode, RowSource* rows) const {
  return PaimonWrite(*this, mode).Run(rows);
}

void PaimonTable::CheckWrite(const WriteMode& mode) const {
  CheckWritable(stored_, name());
  CheckMode(*this, mode);
  WritesKeepMarkers();
}

std::string PaimonTable::StagePart(const std::string& job, const WriteMode& mode, std::int32_t task,
                                   RowSource& rows) const {
  DataFiles files(*this, job);
  try {
    std::vector<Entry> entries = Stage(*this, mode.kind, rows, files, task);
    return Pack(StagedPart{std::move(entries), files.staged()});
  } catch (const std::exception&) {
    Error error = NotPublished(*this, CurrentError());
    try {
      ForEach(context().Insistent(), Width(option::kStageThreads), files.staged().size(),
              [&](std::size_t i) { storage()->Discard(files.staged()[i]); });
    } catch (const Error& failure) {
      error.Attach(failure);
    }
    throw Error(error);
  }
}

WriteSummary PaimonTable::CommitParts(const std::string& job, const WriteMode& mode,
                                      const std::vector<std::string>& parts) const {
  return PaimonWrite(*this, mode).RunShared(job, parts);
}

bool PaimonTable::HasLanded() const {
  const std::optional<Snapshot> head = commit_id().empty() ? std::nullopt : history_->Latest();
  if (!head) return false;
  const std::optional<Snapshot> own = FindCommit(*history_, UserOfWrite(), 1, *head);
  if (HasReceipt(*history_, UserOfWrite())) return true;
  if (own && is_writer()) PaimonWrite(*this, {}).Resume(*own);
  return own.has_value();
}

std::vector<PartitionChange> PaimonTable::Preview(const WriteMode& mode, RowSource* rows) const {
  CheckWrite(mode);
  BucketAssigner assigner(*this);
  std::vector<Entry> added;
  const auto count = [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    for (const std::size_t number : assigner.Assign(*batch)) {
      if (number == added.size()) added.push_back({.bucket = assigner.buckets()[number]});
      ++added[number].rows;
    }
  };
  if (rows != nullptr) ForEachCheckedBatch(*this, *rows, count);
  std::map<Partition, PartitionChange, PartitionLess> changes;
  for (const Entry& bucket : added) changes[layout_.PartitionOf(bucket.bucket)].rows_added += bucket.rows;
  for (const Entry* file : Files(Current(), Replaced(*this, mode, added))) {
    PartitionChange& change = changes[layout_.PartitionOf(file->bucket)];
    ++change.files_deleted;
    change.bytes_deleted += file->size;
  }
  return InOrder(*this, changes);
}

void PaimonTable::DropPartitions(const std::vector<PartitionPattern>& patterns) const {
  Committer committer(*this, UserOfWrite());
  for (const PartitionPattern& pattern : patterns) DeleteMarkers(*this, Partitions(pattern));
  committer.Overwrite({}, WithBlanks(patterns));
}

}  // namespace lochan::paimon

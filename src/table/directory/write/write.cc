#include "table/directory/write/write.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "table/directory/adopt/adopt.h"
#include "table/directory/commit/commit.h"
#include "table/directory/commit/inspect.h"
#include "table/directory/commit/markers.h"
#include "table/directory/commit/settle.h"
#include "table/directory/read/read_view.h"
#include "table/directory/write/repeated_append.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/replaced.h"
#include "table/files/listing_rule.h"
#include "table/write/marker_rule.h"
#include "table/write/receipts.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

using enum DirectoryChange::Data;

// Lists what a write replaces, and makes its record.
class WritePlanner {
 public:
  WritePlanner(const DirectoryTable& table, const WriteMode& mode, const StagedWrite& write)
      : table_(table),
        mode_(mode),
        write_(write),
        rewrites_(mode.kind == WriteMode::Kind::kRewrite),
        appends_(mode.kind == WriteMode::Kind::kAppend || rewrites_),
        markers_(WritesKeepMarkers(table)) {
    for (const StagedPartition& partition : write.partitions) written_.push_back(partition.directory.values);
  }

  CommitRecord Plan(const CommitLog& log, const LogState& state) && {
    for (PartitionDirectory& directory : RegisteredPartitions(table_, PartitionSelector::Under(written_)))
      registered_.emplace(directory.name, directory);
    if (appends_) {
      ListAppendedTo();
    } else {
      ListReplacedFiles(log, state);
    }
    std::vector<RewrittenDirectory> rewritten;
    if (rewrites_) rewritten = ListRewritten(table_, *mode_.removed_files);
    for (const RewrittenDirectory& directory : rewritten) RemoveFiles(directory);
    for (const StagedPartition& partition : write_.partitions) AddNewFiles(partition);
    for (const RewrittenDirectory& directory : rewritten) CountAndMark(directory);
    CommitRecord record = CommitRecord::ForStatement(table_);
    record.staged_by = write_.staged_by;
    record.keeps_rows = mode_.keeps_rows;
    record.redefinition = write_.redefinition;
    if (mode_.counts != nullptr) {
      record.rows_added = mode_.counts->added();
      record.rows_removed = mode_.counts->removed();
    }
    if (table_.services().create) record.creates = table_.definition().id;
    for (const std::string& path : order_) record.changes.push_back(std::move(changes_.at(path)));
    if (mode_.keeps_rows) KeepMarkersAsTheyWere(record.changes);
    return record;
  }

 private:
  DirectoryChange& ChangeTo(const PartitionDirectory& directory) { return ChangeTo(directory, !appends_); }

  DirectoryChange& ChangeTo(const PartitionDirectory& directory, bool replaces_rows) {
    const auto [entry, is_new] =
        changes_.try_emplace(directory.path, DirectoryChange::Of(directory, appends_ ? kAdded : kReplaced));
    if (is_new) order_.push_back(directory.path);
    DirectoryChange& change = entry->second;
    const MarkerRule rule = {.table_keeps_markers = markers_,
                             .replaces_rows = replaces_rows,
                             .was_marked = listed_ && directory.marked_millis};
    if (rule.was_marked && rule.unmarks()) {
      change.old_marker_millis = directory.marked_millis;
      marked_.insert(directory.values);
    }
    change.unmarks = change.unmarks || rule.unmarks();
    return change;
  }

  // The rows stay the same, so a partition is done if it was, and since the same time.
  void KeepMarkersAsTheyWere(std::vector<DirectoryChange>& changes) const {
    ForEach(table_.context(), table_.Width(option::kListParallelism), changes.size(), [&](std::size_t i) {
      DirectoryChange& change = changes[i];
      if (change.old_marker_millis) change.old_marker_millis = ReadDoneTime(*table_.storage(), change.path);
      change.marks = change.old_marker_millis && !change.custom_location;
    });
  }

  // For a directory that has files afterwards.
  bool GetsMarker(const PartitionDirectory& directory) const {
    const bool lost_marker = marked_.contains(directory.values);
    const MarkerRule rule{
        .table_keeps_markers = markers_, .replaces_rows = lost_marker, .was_marked = lost_marker};
    return rule.marks() && !directory.custom_location;
  }

  void RemoveFiles(const RewrittenDirectory& rewritten) {
    const PartitionDirectory& directory = rewritten.directory;
    DirectoryChange& change = ChangeTo(directory, true);
    change.data = kRewritten;
    change.old_files = directory.files;
    change.rows_removed = rewritten.removed_rows;
    if (!change.rows_removed && rewritten.staying.empty()) change.rows_removed = directory.CountedRows();
    if (directory.summary && directory.path != table_.location())
      change.old_files.push_back(*directory.summary);
    for (const FileInfo& file : rewritten.staying) change.staying.push_back(file.path);
  }

  // The sizes come from the listing. The rows that stay are known only if the catalog has counted these
  // files.
  void CountAndMark(const RewrittenDirectory& rewritten) {
    const PartitionDirectory& directory = rewritten.directory;
    DirectoryChange& change = changes_.at(directory.path);
    change.marks = (!change.staying.empty() || !change.new_files.empty()) && GetsMarker(directory);
    if (!directory.registered) return;
    PartitionStatistics total = empty_;
    for (const FileInfo& file : rewritten.staying) total.Add({std::nullopt, file.size, 1});
    const PartitionStatistics& stored = *directory.registered;
    if (!rewritten.staying.empty() && stored.record_count && rewritten.removed_rows &&
        stored.file_count == std::ssize(directory.files) + std::ssize(rewritten.staying))
      total.record_count = std::max<std::int64_t>(0, *stored.record_count - *rewritten.removed_rows);
    if (const auto added = added_.find(directory.path); added != added_.end()) total.Add(added->second);
    if (mode_.keeps_rows && !total.record_count &&
        stored.file_count == std::ssize(directory.files) + std::ssize(rewritten.staying))
      total.record_count = stored.record_count;
    change.statistics = total;
  }

  void ListReplacedFiles(const CommitLog& log, const LogState& state) {
    ChangeToWritten();
    for (PartitionDirectory& directory : ListReplaced(table_, mode_, written_)) {
      DirectoryChange& change = ChangeTo(directory);
      if (directory.registered) change.statistics = empty_;
      change.rows_removed = directory.CountedRows();
      change.old_files = std::move(directory.files);
      // Commit() itself deletes the `_metadata` file in the table's top directory.
      if (directory.summary && directory.path != table_.location())
        change.old_files.push_back(*directory.summary);
    }
    if (mode_.kind == WriteMode::Kind::kDynamicOverwrite) return;
    for (const DirectoryChange& held :
         DirectoriesOfStuckCommits(log, state, PartitionSelector::With(mode_.values))) {
      if (changes_.contains(held.path)) continue;
      std::vector<PartitionDirectory> directory = {{held.values, held.name, held.path, held.custom_location}};
      ListFiles(table_, directory);
      ChangeTo(directory[0]).old_files = directory[0].files;
    }
  }

  // An append lists its partitions for two reasons: to find markers in directories that spell the same values
  // differently, and to find the existing files of a directory that it is about to register.
  void ListAppendedTo() {
    ChangeToWritten();
    if (!markers_ && table_.registry() == nullptr) return;
    std::vector<Partition> wanted;
    for (const StagedPartition& partition : write_.partitions) {
      if (markers_ || !registered_.contains(partition.directory.name))
        wanted.push_back(partition.directory.values);
    }
    for (const PartitionDirectory& directory : DiscoverPartitions(table_, PartitionSelector::Under(wanted))) {
      if (markers_) ChangeTo(directory);
      if (!directory.files.empty()) had_files_.insert(directory.name);
    }
  }

  // Adds the written directories first, so that files are published in the order written. The markers that
  // staging saw in them are stale, so markers count only once `listed_` is set.
  void ChangeToWritten() {
    for (const StagedPartition& partition : write_.partitions) ChangeTo(partition.directory);
    listed_ = true;
  }

  void AddNewFiles(const StagedPartition& partition) {
    const PartitionDirectory& directory = partition.directory;
    const auto now = registered_.find(directory.name);
    const bool is_registered = now != registered_.end();
    const bool has_moved = is_registered ? now->second.path != directory.path : directory.custom_location;
    if (has_moved) {
      Fail(ErrorCode::kConflict, "Another job moved or dropped {} meanwhile. Run the statement again.",
           table_.Describe(directory.values));
    }
    DirectoryChange& change = changes_.at(directory.path);
    change.creates = partition.files.empty();
    change.marks = GetsMarker(directory);
    PartitionStatistics total = empty_;
    for (const WrittenFile& file : partition.files) {
      change.new_files.push_back(file.staged);
      change.new_rows.emplace_back(file.rows);
      total.Add({file.rows, file.staged.size, 1});
    }
    if (rewrites_) added_[directory.path] = total;
    if (appends_ && is_registered) total.Add(*now->second.registered);
    // Nobody has counted the files of an unregistered directory, so its totals become unknown.
    if (appends_ && !is_registered && had_files_.contains(directory.name)) total.Add({});
    if (table_.registry() != nullptr) change.statistics = total;
  }

  const DirectoryTable& table_;
  const WriteMode& mode_;
  const StagedWrite& write_;
  const bool rewrites_;
  const bool appends_;  // A rewrite is an append that also removes some files.
  const bool markers_;
  const PartitionStatistics empty_{0, 0, 0, NowMillis()};
  std::vector<Partition> written_;
  std::map<std::string, PartitionDirectory> registered_;
  std::set<std::string> had_files_;
  std::map<std::string, PartitionStatistics> added_;  // A rewrite's new files, by their directory.
  PartitionSet marked_;
  bool listed_ = false;
  std::map<std::string, DirectoryChange> changes_;  // By path.
  std::vector<std::string> order_;
};

// A shared write's commit can be retried, but not once an attempt has been decided: the retry would take the
// files that the earlier attempt published for old files, and delete them.
void RefuseIfAlreadyDecided(const CommitLog& log, const LogState& state, const CommitRecord& record) {
  const auto is_own = [&](const FileInfo& file) { return file.path.contains(MarkOfJob(record.staged_by)); };
  const auto has_own = [&](const DirectoryChange& change) {
    return std::ranges::any_of(change.old_files, is_own);
  };
  const auto is_earlier_try = [&](const LogEntry* stuck) {
    return log.Remainder(*stuck).staged_by == record.staged_by;
  };
  if (std::ranges::none_of(state.stuck(), is_earlier_try) && std::ranges::none_of(record.changes, has_own))
    return;
  Fail(ErrorCode::kCommitUnknown,
       "An earlier try of this commit to {0} was decided, and could not be finished. `lochan recover {0}` "
       "says why.",
       log.table().name());
}

void CheckReplacement(const DirectoryTable& table, const WriteMode& mode, const CommitRecord& record) {
  PartitionSet replaced;
  PartitionSet written;
  for (const DirectoryChange& change : record.changes) {
    if (!change.old_files.empty()) replaced.insert(change.values);
    if (!change.new_files.empty()) written.insert(change.values);
  }
  CheckCoverage(table, mode, replaced, written);
  CheckCanDelete(table, record.changes);
}

void Summarize(const DirectoryTable& table, const StagedWrite& write, const CommitRecord& record,
               WriteSummary& summary) {
  for (const DirectoryChange& change : record.changes) {
    const auto files = std::ssize(change.RemovedDataFiles());
    summary.deleted_files += files;
    if (files > 0)
      AddCount(summary.deleted_rows, change.data == kRewritten ? change.rows_removed : std::nullopt);
  }
  std::vector<PartitionDirectory> elsewhere;
  for (const StagedPartition& partition : write.partitions) {
    if (partition.directory.custom_location) elsewhere.push_back(partition.directory);
    if (!partition.directory.values.empty())
      summary.partitions.push_back(table.names().Display(partition.directory.values));
    for (const WrittenFile& file : partition.files) {
      summary.rows += file.rows;
      summary.bytes += file.staged.size;
      ++summary.files;
    }
  }
  if (WritesKeepMarkers(table)) SkipCustomLocations(table, elsewhere);
}

}  // namespace

WriteSummary CommitWithoutDiscarding(const DirectoryTable& table, const WriteMode& mode, StagedWrite& write) {
  WriteSummary summary{table.name()};
  const bool removes_nothing = mode.kind == WriteMode::Kind::kAppend ||
                               mode.kind == WriteMode::Kind::kDynamicOverwrite ||
                               (mode.kind == WriteMode::Kind::kRewrite && mode.removed_files->empty());
  if (write.partitions.empty() && !table.services().create && !write.redefinition && removes_nothing)
    return summary;
  if (HasReadOwnTable(table)) write.keeper->KeepUntilClosed();
  write.keeper->Await();

  const auto plan = [&](const CommitLog& log, const LogState& state) -> std::optional<CommitRecord> {
    if (HasReceipt(table)) return std::nullopt;
    if (mode.kind == WriteMode::Kind::kAppend && table.commit_id().empty() &&
        RepeatsFinishedCommit(log, write))
      return std::nullopt;
    CheckReadsAreCurrent(table);
    if (const std::optional<Partition> named = StaticPartition(table, mode);
        named && write.partitions.empty())
      write.partitions.push_back({PlacePartitions(table, {*named})[0]});
    CommitRecord record = WritePlanner(table, mode, write).Plan(log, state);
    if (write.staged_by != write.job->id()) RefuseIfAlreadyDecided(log, state, record);
    CheckReplacement(table, mode, record);
    write.keeper->Complete(record);
    return record;
  };
  const std::optional<CommitRecord> record = Commit(table, *write.job, plan, summary);
  summary.landed_before = !record;
  if (!record) return summary;
  write.keeper->DeleteSurplus();
  Summarize(table, write, *record, summary);
  return summary;
}

WriteSummary DiscardingUnlessPublished(const DirectoryTable& table, const StagedWrite& write,
                                       const std::function<WriteSummary()>& commit) {
  WriteSummary summary;
  try {
    summary = commit();
  } catch (const std::exception&) {
    if (CurrentError().code() == ErrorCode::kCommitUnknown) throw;
    Error error = NotPublished(table, CurrentError());
    if (const std::optional<Error> failure = Discard(table, write)) error.Attach(*failure);
    throw Error(error);
  }
  if (summary.landed_before) {
    if (const std::optional<Error> failure = Discard(table, write)) table.context().Warn(failure->what());
  }
  return summary;
}

WriteSummary DirectoryTable::Write(const WriteMode& mode, RowSource* rows) const {
  const DirectoryTable& table = *this;
  // Where no catalog describes the directory, only its files can say whether the write fits.
  if (definition().external && definition().id.empty()) {
    const bool names_none = std::ranges::all_of(mode.values, [](const auto& value) { return !value; });
    CheckDatasetLayout(table, mode.kind == WriteMode::Kind::kOverwrite && names_none);
  }
  CheckWrite({});
  if (mode.kind == WriteMode::Kind::kRewrite) RefuseLenientReading(table);
  std::future<void> checking =
      mode.kind != WriteMode::Kind::kAppend ? StartCheckForOtherFormats(table) : std::future<void>();

  StagedWrite write = Stage(table, mode, rows);
  WriteSummary summary = DiscardingUnlessPublished(table, write, [&] {
    if (checking.valid()) checking.get();
    return CommitWithoutDiscarding(table, mode, write);
  });
  if (mode.kind != WriteMode::Kind::kTruncate)
    summary.phases.insert(summary.phases.begin(), {"stage", write.seconds, write.cpu_seconds});
  return summary;
}

void DirectoryTable::LeaveReceipt() const {
  storage()->Write(ReceiptPath(location(), commit_id()), Fingerprint());
}

bool DirectoryTable::HasLanded() const {
  if (commit_id().empty()) return false;
  if (is_writer() && CommitLog(*this).List().open() != nullptr) SettleWithOwnJob(*this);
  if (!HasReceipt(*this)) return false;
  // The earlier attempt may have stalled, overwritten the registrations of later commits, and died before it
  // could apply those again.
  if (const CommitLog log(*this); is_writer() && registry() != nullptr && !registry()->has_transactions()) {
    const LogState state = log.List();
    if (!state.entries.empty()) RepeatLaterRegistrations(log, state.entries.begin()->first - 1);
  }
  return true;
}

}  // namespace lochan

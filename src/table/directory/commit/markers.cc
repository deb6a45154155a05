#include "table/directory/commit/markers.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "table/directory/commit/commit.h"
#include "table/directory/commit/settle.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

using enum LogEntry::Decision;
using Partitions = std::set<Partition, PartitionLess>;

constexpr std::string_view kDoneSince = "lochan: done since ";

// Paimon's connectors write a registered partition without the log, and leave its marker in place. They
// delete the old files, add their own, and only then tell the catalog.
bool HasChangedUnderMarker(const PartitionDirectory& directory, std::int64_t marked_millis) {
  const auto is_added = [&](const FileInfo& file) {
    return file.modified_millis > marked_millis && FindJobMark(FileNameOf(file.path)).empty();
  };
  if (std::ranges::any_of(directory.files, is_added)) return true;
  const PartitionStatistics known = directory.registered.value_or(PartitionStatistics());
  const auto is_known = [&](const FileInfo& file) {
    return file.modified_millis <= known.last_update_millis;
  };
  return known.file_count > std::ssize(directory.files) && std::ranges::all_of(directory.files, is_known);
}

void DropOutdatedMarkers(const DirectoryTable& table, std::vector<PartitionDirectory> directories,
                         DoneMarkers::DoneTimes& done) {
  std::erase_if(directories,
                [&](const PartitionDirectory& directory) { return !done.contains(directory.values); });
  ListFiles(table, directories);
  for (const PartitionDirectory& directory : directories) {
    if (!directory.marked_millis || !HasChangedUnderMarker(directory, *directory.marked_millis)) continue;
    done.erase(directory.values);
    table.context().Warn(
        Format("Another engine has changed {} since it was marked done. When that has finished, run ANALYZE "
               "TABLE and CALL sys.mark_partition_done.",
               table.Describe(directory.values)));
  }
}

// A partition that does not exist is skipped if the catalog manages the partitions. Otherwise it is marked,
// as an empty partition.
std::vector<PartitionDirectory> DirectoriesToMark(const DirectoryTable& table,
                                                  const std::vector<Partition>& partitions) {
  std::vector<PartitionDirectory> directories = FindPartitions(table, PartitionSelector::Under(partitions));
  Partitions missing(partitions.begin(), partitions.end());
  for (const PartitionDirectory& directory : directories) missing.erase(directory.values);
  std::vector<std::string> names;
  for (const Partition& values : missing) {
    names.push_back(table.Describe(values));
    if (table.registry() == nullptr) directories.push_back(NewPartitionDirectory(table, values));
  }
  if (!names.empty()) {
    table.context().Warn(
        Format("{}: {}",
               table.registry() != nullptr
                   ? "Not marked done until ALTER TABLE ... ADD PARTITION, being not registered"
                   : "Marked done, but without data",
               JoinSome(names)));
  }
  SkipCustomLocations(table, directories);
  return directories;
}

// The changes to data that are in the open commit or a stuck one.
std::vector<DirectoryChange> Unfinished(const CommitLog& log, const LogState& state) {
  std::vector<DirectoryChange> changes;
  for (const LogEntry* entry : state.Unfinished())
    std::ranges::move(log.Remainder(*entry).changes, std::back_inserter(changes));
  std::erase_if(changes, [](const DirectoryChange& change) {
    return change.data == DirectoryChange::Data::kUntouched;
  });
  return changes;
}

// Fails if a wanted partition is in a commit that is stuck or whose writer is gone, since nobody will mark it
// until that commit is recovered.
void FailIfRecoveryIsNeeded(const CommitLog& log, const LogState& state, const Partitions& wanted) {
  const DirectoryTable& table = log.table();
  for (const LogEntry* entry : state.Unfinished()) {
    std::vector<DirectoryChange> changes = log.Remainder(*entry).changes;
    std::erase_if(changes, [&](const DirectoryChange& change) { return !wanted.contains(change.values); });
    if (changes.empty()) continue;
    if (entry->stuck) FailStuck(table, entry->number, log.WhyStuck(entry->number), changes);
    const std::optional<std::string> owner = log.OwnerOf(*entry);
    const JobLiveness::Status status =
        owner ? JobLiveness(table, nullptr).Check(*owner) : JobLiveness::Status();
    // A job that has closed its commit and gone looks dead too.
    if (!status.dead || !CommitOwnership{entry->number, entry->takeovers}.IsCurrent(log.List())) continue;
    Fail(ErrorCode::kLockUnavailable,
         "{} has an unfinished commit to {}, and its writer, {}, is gone. Nothing is lost: run {}.",
         table.name(), DescribeChanges(table, changes), status.who, table.RecoverCommand());
  }
}

// What the log says of a partition's marker, from the first aborted or taken-over commit on.
struct MarkerHistory {
  bool may_come_late = false;  // A job that was taken for dead may still write a marker.
  bool unmarked = false;       // A later commit has unmarked the partition, so a marker is that late one.
  // The marker's original time, if an abort wrote it again, no later than `restored_by`.
  std::optional<std::int64_t> true_millis;
  std::int64_t restored_by = 0;

  void Add(const LogEntry& entry, const DirectoryChange& change) {
    const bool restores = entry.decision == kAbort && change.old_marker_millis;
    if (restores && (!true_millis || *change.old_marker_millis > restored_by))
      true_millis = change.old_marker_millis;
    if (restores) restored_by = *entry.closed_millis;
    if (entry.decision == kGo && (change.marks || change.unmarks)) {
      unmarked = may_come_late && !change.marks;
      true_millis.reset();
    }
    if (entry.takeovers > 0 && (entry.decision == kGo ? change.marks : restores)) may_come_late = true;
  }
};

// Corrects `done`: gives restored markers their original times, and removes markers that a stalled job may
// have written late.
void CorrectMarkersByLog(const CommitLog& log, const LogState& state, DoneMarkers::DoneTimes& done) {
  std::map<Partition, MarkerHistory, PartitionLess> histories;
  bool troubled = false;
  for (const auto& [number, entry] : state.entries) {
    troubled = troubled || entry.is_troubled();
    const auto record =
        troubled && entry.closed_millis && !entry.stuck && entry.has_record ? log.Read(number) : nullptr;
    if (!record) continue;
    // Where a partition has several directories, the one that is marked counts.
    for (const bool marks : {false, true}) {
      for (const DirectoryChange& change : record->changes) {
        if (change.marks == marks && done.contains(change.values))
          histories[change.values].Add(entry, change);
      }
    }
  }
  for (const auto& [partition, history] : histories) {
    if (history.true_millis && done[partition] <= history.restored_by) done[partition] = *history.true_millis;
    if (history.unmarked) done.erase(partition);
  }
}

}  // namespace

std::string MarkerText(std::optional<std::int64_t> done_millis) {
  return done_millis ? Format("{}{}", kDoneSince, *done_millis) : "";
}

std::optional<std::int64_t> ReadDoneTime(Storage& storage, const std::string& directory) {
  constexpr std::int64_t kLongestOwnMarker = 64;
  const std::optional<FileInfo> marker = storage.Stat(JoinPath(directory, kMarkerName));
  if (!marker) return std::nullopt;
  if (marker->size == 0 || marker->size > kLongestOwnMarker) return marker->modified_millis;
  const std::optional<std::string> text = storage.ReadAll(marker->path);
  if (!text) return std::nullopt;
  const auto since = text->starts_with(kDoneSince)
                         ? ParseNumber<std::int64_t>(text->substr(kDoneSince.size()))
                         : std::nullopt;
  return since.value_or(marker->modified_millis);
}

void SkipCustomLocations(const DirectoryTable& table, std::vector<PartitionDirectory>& directories) {
  std::vector<std::string> skipped;
  std::erase_if(directories, [&](const PartitionDirectory& directory) {
    if (directory.custom_location) skipped.push_back(table.names().Display(directory.values));
    return directory.custom_location;
  });
  if (!skipped.empty())
    table.context().Warn(Format("Not marked done, being at a custom location: {}", JoinSome(skipped)));
}

// Marking is a commit of its own, so that no other commit can start between the check and the markers.
std::int64_t DirectoryTable::MarkDone(const std::vector<Partition>& partitions, bool dry_run) const {
  const CommitLog log(*this);
  const std::set<Partition, PartitionLess> wanted(partitions.begin(), partitions.end());
  std::vector<DirectoryChange> in_the_way = Unfinished(log, log.List());
  std::erase_if(in_the_way, [&](const DirectoryChange& change) { return !wanted.contains(change.values); });
  if (!in_the_way.empty()) {
    Fail(ErrorCode::kConflict,
         "Nothing was marked done: a commit to {} is still open. Wait for its job, or if that is gone run "
         "`lochan recover {}`.",
         DescribeChanges(*this, in_the_way), name());
  }
  if (dry_run) return std::ssize(DirectoriesToMark(*this, partitions));

  const auto plan = [&](const CommitLog& /*log*/, const LogState& /*state*/) {
    CommitRecord record;
    for (const PartitionDirectory& directory : DirectoriesToMark(*this, partitions)) {
      DirectoryChange change = DirectoryChange::Of(directory, DirectoryChange::Data::kUntouched);
      change.marks = true;
      record.changes.push_back(std::move(change));
    }
    return record.changes.empty() ? std::nullopt : std::optional(std::move(record));
  };
  Job job(*this);
  WriteSummary summary;
  Commit(*this, job, plan, summary);
  return summary.marked_partitions;
}

// The log is read after the markers. So a commit that was open when a marker was seen either shows as open,
// or has finished.
DoneMarkers::DoneTimes DirectoryTable::FindDone(const std::vector<Partition>& partitions) const {
  const PartitionSelector selector = PartitionSelector::Under(partitions);
  const std::vector<PartitionDirectory> directories =
      registry() != nullptr ? RegisteredPartitions(*this, selector) : LocatePartitions(*this, selector);
  std::vector<std::optional<std::int64_t>> markers(directories.size());
  ForEach(context(), Width(option::kListParallelism), directories.size(),
          [&](std::size_t i) { markers[i] = ReadDoneTime(*storage(), directories[i].path); });
  DoneTimes done;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    if (markers[i]) done[directories[i].values] = std::max(done[directories[i].values], *markers[i]);
  }
  for (const PartitionDirectory& directory : directories) {
    if (!directory.custom_location) continue;
    context().Warn(
        Format("{} is at a custom location, which lochan never marks. Another tool must write {}/{}.",
               Describe(directory.values), directory.path, kMarkerName));
  }
  const CommitLog log(*this);
  const LogState state = log.List();
  FailIfRecoveryIsNeeded(log, state, {partitions.begin(), partitions.end()});
  if (done.empty()) return done;
  for (const DirectoryChange& change : Unfinished(log, state)) done.erase(change.values);
  CorrectMarkersByLog(log, state, done);
  if (registry() != nullptr) DropOutdatedMarkers(*this, directories, done);
  return done;
}

}  // namespace lochan

#include "table/directory/commit/lost_markers.h"

#include <map>
#include <ranges>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "table/directory/commit/settle.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

// Replays the commits from `first` on, and returns the directories of `record` that should have a marker,
// each with the marker's time in `old_marker_millis`. A pruned commit may have unmarked any of them.
std::vector<DirectoryChange> MarkedSince(const CommitLog& log, const LogState& state, std::int64_t first,
                                         const CommitRecord& record) {
  std::map<std::string, DirectoryChange> by_path;
  for (const DirectoryChange& change : record.changes)
    by_path[change.path] = {change.values, change.name, change.path, change.custom_location};
  for (std::int64_t number = first; number <= state.newest(); ++number) {
    const auto later = state.Holds(number) ? log.Read(number) : nullptr;
    if (!later) {
      for (DirectoryChange& change : by_path | std::views::values) change.old_marker_millis.reset();
      continue;
    }
    const LogEntry& entry = state.entries.at(number);
    for (const DirectoryChange& change : later->changes) {
      if (!by_path.contains(change.path)) continue;
      std::optional<std::int64_t>& millis = by_path[change.path].old_marker_millis;
      if (entry.decision == LogEntry::Decision::kAbort) {
        if (!millis) millis = change.old_marker_millis;
      } else if (change.marks || change.unmarks) {
        millis = std::nullopt;
        if (change.marks && !entry.stuck)
          millis = later->keeps_rows ? change.old_marker_millis : entry.closed_millis;
      }
    }
  }
  std::vector<DirectoryChange> marked;
  for (const DirectoryChange& change : by_path | std::views::values) {
    if (change.old_marker_millis) marked.push_back(change);
  }
  return marked;
}

void KeepMissing(const DirectoryTable& table, std::vector<DirectoryChange>& changes) {
  ForEach(table.context(), table.Width(option::kListParallelism), changes.size(), [&](std::size_t i) {
    if (table.storage()->Stat(JoinPath(changes[i].path, kMarkerName))) changes[i].old_marker_millis.reset();
  });
  std::erase_if(changes, [](const DirectoryChange& change) { return !change.old_marker_millis; });
}

// Restores the markers by adding a commit and aborting it at once, since an abort puts markers back. That way
// no other commit can come between, a crash here is recovered like any other, and `lochan wait --newer-than`
// knows that the markers are older than they look.
void Restore(const DirectoryTable& table, std::int64_t number, const CommitRecord& record, const Job& job,
             Lock& lock) {
  const CommitLog log(table);
  CommitRecord restoring{job.id(), job.id()};
  CommitOwnership ownership;
  do {
    const LogState state = Settle(log, job, lock, WarnOfRecovery(table));
    ownership = {state.newest() + 1};
    restoring.changes = MarkedSince(log, state, number, record);
    KeepMissing(table, restoring.changes);
    if (restoring.changes.empty()) return;
  } while (!log.Add(ownership.number, restoring));

  log.Decide(ownership.number, LogEntry::Decision::kAbort);
  if (!ownership.IsCurrent(log.List())) return;
  Completion completion(log, restoring, ownership, job, lock);
  completion.RestoreMarkers();
  if (ownership.IsCurrent(log.List())) completion.Close(CommitLog::Outcome::kAborted);
}

}  // namespace

void RestoreLostMarkers(const DirectoryTable& table, std::int64_t number, const CommitRecord& record) {
  try {
    const Job job(table);
    job.AwaitFirstHeartbeat();
    const std::unique_ptr<Lock> lock = table.NewLock(job.id());
    lock->Run([&] { Restore(table, number, record, job, *lock); });
  } catch (const Error& error) {
    table.context().Warn(
        Format("{}\nThis job stalled, and may have deleted the markers of {}. If they are missing, run CALL "
               "sys.mark_partition_done.",
               error.what(), DescribeChanges(table, record.changes)));
  }
}

}  // namespace lochan

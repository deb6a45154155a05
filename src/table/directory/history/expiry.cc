#include "table/directory/history/expiry.h"

#include <ranges>

#include "base/encoding/digest.h"
#include "base/tasks/task_window.h"
#include "options/history_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan {
namespace {

constexpr std::size_t kMostExpiredAtOnce = 64;

// Listing the history takes time by its length. So in a table that commits often, only some commits look for
// what has expired.
bool IsExpiryDue(const LogState& state, std::int64_t own, std::int64_t retention_millis, std::int64_t now) {
  constexpr std::int64_t kEvery = 16;
  const std::optional<std::int64_t> first = state.entries.begin()->second.closed_millis;
  return own % kEvery == 0 || !first || (now - *first) * 100 >= retention_millis;
}

// It has one file for each location, which holds its path.
std::string LocationNotes(const DirectoryTable& table) { return table.location() + "/_lochan/locations/"; }

void ExpireSome(const CommitHistory& history, std::int64_t cutoff_millis) {
  HistoryListing files = history.ListFiles(CommitHistory::Extent::kFirstPage);
  std::size_t unexpired = 0;
  std::erase_if(files, [&](const auto& entry) {
    if (!entry.second.statements.empty()) ++unexpired;
    return unexpired > kMostExpiredAtOnce;
  });
  const std::int64_t oldest = FindOldestToKeep(history.state(), files, cutoff_millis);
  if (oldest > history.state().oldest_version) CommitLog(history.table()).MarkOldestVersion(oldest);
  DeleteExpired(history, files, oldest, Held::kSpare);
}

}  // namespace

std::int64_t RetentionMillisOf(const DirectoryTable& table) {
  return std::max(table.schema().options.Number(option::kHistoryRetention),
                  table.options().Number(option::kHistoryRetention));
}

std::int64_t FindOldestToKeep(const LogState& state, const HistoryListing& files,
                              std::int64_t cutoff_millis) {
  std::int64_t oldest = state.oldest_version;
  const std::vector<const LogEntry*> unfinished = state.Unfinished();
  const std::int64_t end = unfinished.empty() ? state.newest() + 1 : unfinished.front()->number;
  for (const auto& [number, own] : files) {
    if (number <= oldest || own.statements.empty()) continue;
    // A commit may have stayed open for long after it stored its statement.
    std::int64_t millis =
        state.Holds(number) ? state.entries.at(number).closed_millis.value_or(INT64_MAX) : 0;
    for (const FileInfo& statement : own.statements | std::views::values)
      millis = std::max(millis, statement.modified_millis);
    if (number >= end || millis > cutoff_millis) break;
    oldest = number;
  }
  return oldest;
}

void DeleteExpired(const CommitHistory& history, const HistoryListing& files, std::int64_t oldest,
                   Held held) {
  const DirectoryTable& table = history.table();
  // A commit that resumes a stuck one has the same job, and so the same kept files.
  std::set<std::string_view> in_use;
  for (const auto& [number, own] : std::ranges::subrange(files.upper_bound(oldest), files.end()))
    std::ranges::copy(own.statements | std::views::keys, std::inserter(in_use, in_use.end()));

  std::set<std::string> custom_locations;
  std::vector<std::string> statements;
  std::vector<std::string> records;
  for (const auto& [number, own] : std::ranges::subrange(files.begin(), files.upper_bound(oldest))) {
    const std::optional<PastCommit> commit = own.statements.empty() ? std::nullopt : history.Find(number);
    const CommitRecord* record = commit ? commit->record.get() : nullptr;
    if (record != nullptr) {
      const bool may_have_copies =
          record->keeping != CommitRecord::Keeping::kNotAtAll || record->staged_by != record->job;
      if (may_have_copies && !in_use.contains(record->staged_by)) DeleteKeptFiles(table, *record, held);
      for (const DirectoryChange& change : record->changes) {
        if (change.custom_location && AbilitiesOf(change.path).is_remote && !change.old_files.empty())
          custom_locations.insert(change.path);
      }
    } else if (commit && commit->starts_history()) {
      for (const std::string& job : own.statements | std::views::keys) {
        if (!in_use.contains(job)) DeleteKeptDirectory(table, KeptDirectory(table.location(), job), held);
      }
    }
    for (const FileInfo& statement : own.statements | std::views::values)
      statements.push_back(statement.path);
    // The oldest version's own record stays, for its time.
    if (own.archive && number < oldest) records.push_back(own.archive->path);
  }
  for (const std::string& location : custom_locations)
    table.storage()->Write(LocationNotes(table) + Digest(location), location);
  // In this order, so that the next expiry finds what a crash leaves.
  for (const auto* paths : {&statements, &records})
    DeleteFiles(*table.storage(), *paths, table.context(), table.Width(option::kCleanupThreads));
}

std::set<std::string> ListLocationsWithOldVersions(const DirectoryTable& table) {
  std::set<std::string> locations;
  for (const FileInfo& note : ListAll(*table.storage(), {.prefix = LocationNotes(table)}).files) {
    const std::optional<std::string> location = table.storage()->ReadAll(note.path);
    if (location && Digest(*location) == FileNameOf(note.path)) locations.insert(*location);
  }
  return locations;
}

void ForgetLocationsWithOldVersions(const DirectoryTable& table, const std::set<std::string>& locations) {
  for (const std::string& location : locations) {
    if (location != table.location()) table.storage()->Delete(LocationNotes(table) + Digest(location));
  }
}

void TidyHistory(const CommitHistory& history, std::int64_t own) {
  const DirectoryTable& table = history.table();
  const std::int64_t retention = RetentionMillisOf(table);
  const std::int64_t now = table.storage()->Now(table.location());
  if (own > 1 && IsExpiryDue(history.state(), own, retention, now)) ExpireSome(history, now - retention);

  CommitLog::Prunable old = CommitLog::FindPrunable(history.state(), own);
  std::erase_if(old.commits, [&](const LogEntry* entry) {
    return retention == 0 || entry->number < history.state().oldest_version;
  });
  ForEach(table.context(), RequestWidth(table.location()), old.commits.size(),
          [&](std::size_t i) { history.Archive(*old.commits[i]); });
  DeleteFiles(*table.storage(), old.paths, table.context(), 1);
}

void DeleteCopiesOfUnpublishedJobs(const DirectoryTable& table, const std::vector<std::string>& jobs,
                                   Held held) {
  std::set<std::string> with_copies;
  for (const std::string& job : jobs) {
    const ListRequest request{.prefix = KeptDirectory(table.location(), job) + "/", .links_as_files = true};
    if (!table.storage()->List(request).files.empty()) with_copies.insert(job);
  }
  if (with_copies.empty()) return;

  // A commit stores its statement before it is decided, unless it keeps files only until it is closed.
  const CommitHistory history(table);
  for (const LogEntry* entry : history.state().Unfinished()) {
    const std::shared_ptr<const CommitRecord> record = CommitLog(table).Read(entry->number);
    // A commit that undoes a stuck one needs that one's copies.
    if (!record || !record->covers.empty()) return;
    with_copies.erase(record->staged_by);
  }
  for (const auto& [number, files] : history.ListFiles(CommitHistory::Extent::kAll)) {
    for (const std::string& job : files.statements | std::views::keys) {
      if (!with_copies.contains(job)) continue;
      const std::optional<PastCommit> commit = history.Find(number);
      if (!commit || !commit->is_aborted()) with_copies.erase(job);
    }
  }
  for (const std::string& job : with_copies)
    DeleteKeptDirectory(table, KeptDirectory(table.location(), job), held);
}

void DeleteHistory(const DirectoryTable& table) {
  const CommitHistory history(table);
  const HistoryListing files = history.ListFiles(CommitHistory::Extent::kAll);
  if (files.empty() || !history.state().Unfinished().empty()) return;
  // If another table over the same directory wrote last, the history is that table's.
  bool is_own = false;
  history.Walk(history.state().newest(), 1, [&](const PastCommit& commit) {
    is_own = commit.record != nullptr;
    return commit.is_aborted();
  });
  if (!is_own) return;
  CommitLog(table).MarkOldestVersion(history.state().newest());
  DeleteExpired(history, files, history.state().newest(), Held::kDelete);
  ForgetLocationsWithOldVersions(table, ListLocationsWithOldVersions(table));
}

}  // namespace lochan

#include <ranges>

#include "base/errors.h"
#include "storage/bulk.h"
#include "table/directory/commit/commit.h"
#include "table/directory/commit/settle.h"
#include "table/directory/history/expiry.h"
#include "table/history/erasure.h"

namespace lochan {
namespace {

// Commits no change. With `oldest`, the commit is a fence: a statement that has read an older version sees
// the mark when it takes a later number, and so cannot bring rows back after this has returned.
void CommitNothing(const DirectoryTable& table, std::optional<std::int64_t> oldest = std::nullopt) {
  Job job(table);
  job.AwaitFirstHeartbeat();
  table.CheckDefinition();
  if (oldest) CommitLog(table).MarkOldestVersion(*oldest);
  CommitRecord record = CommitRecord::ForStatement(table);
  record.keeps_rows = true;
  WriteSummary summary;
  Commit(table, job, [&](const CommitLog&, const LogState&) { return record; }, summary);
}

// A record names its partitions, and the log always keeps its last records. So if one of those names a
// partition that it left empty, commits are added until the log has pruned it. Returns the number of the
// last commit before them.
std::int64_t PruneNamesOfEmptiedPartitions(const DirectoryTable& table) {
  const auto is_emptied = [](const DirectoryChange& change) {
    return !change.values.empty() && change.new_files.empty() && change.staying.empty() &&
           (!change.old_files.empty() || change.data == DirectoryChange::Data::kDropped);
  };
  const CommitLog log(table);
  const LogState state = log.List();
  std::int64_t last = 0;
  for (const std::int64_t number : state.entries | std::views::keys) {
    const std::shared_ptr<const CommitRecord> record = state.Holds(number) ? log.Read(number) : nullptr;
    if (record && std::ranges::any_of(record->changes, is_emptied)) last = number;
  }
  if (last == 0 || !state.Unfinished().empty()) return state.newest();
  for (int added = 0; added <= CommitLog::kKeptAfterTrouble && log.List().Holds(last); ++added)
    CommitNothing(table);
  return state.newest();
}

// Deletes the copies that neither a commit nor a running job knows of. The copies are listed first: a job
// stores its heartbeat before them, and its statement before it removes that heartbeat.
void DeleteOrphanedCopies(const DirectoryTable& table, Held held) {
  std::vector<std::string> jobs;
  for (const std::string& path :
       ListAll(*table.storage(), {.prefix = KeptDirectory(table.location(), "")}).directories) {
    if (IsJobId(FileNameOf(path))) jobs.emplace_back(FileNameOf(path));
  }
  if (jobs.empty()) return;
  const std::vector<std::string> running = ListJobs(table);
  std::erase_if(jobs, [&](const std::string& job) {
    return std::ranges::contains(running, MarkOfJob(job), MarkOfJob);
  });
  DeleteCopiesOfUnpublishedJobs(table, jobs, held);
}

// Takes out the old versions that commits have kept since the erasure began.
void SpareLaterCommits(const DirectoryTable& table, std::int64_t oldest, std::vector<FileInfo>& versions) {
  const CommitHistory history(table);
  std::set<std::string> kept;
  history.Walk(history.state().newest(), oldest + 1, [&](const PastCommit& commit) {
    for (const DirectoryChange& change :
         commit.record ? commit.record->changes : std::vector<DirectoryChange>()) {
      for (const FileInfo* file : change.RemovedDataFiles()) kept.insert(IdentityOf(*file));
    }
    return true;
  });
  std::erase_if(versions, [&](const FileInfo& version) { return kept.contains(IdentityOf(version)); });
}

}  // namespace

std::int64_t DirectoryTable::Vacuum(const VacuumRequest& request) const {
  std::optional<Erasure> erasure;
  std::int64_t last_counted = INT64_MAX;
  if (!services().dry_run) {
    if (request.erases()) erasure.emplace(*this);
    Recovery recovery = WarnOfRecovery(*this);
    recovery.report = [warn = recovery.report](std::string_view action, const std::string& what) {
      if (action != "leave" && action != "sweep") warn(action, what);
    };
    Recover(recovery);
    if (erasure) last_counted = PruneNamesOfEmptiedPartitions(*this);
  }

  const CommitHistory history(*this);
  const LogState& state = history.state();
  const HistoryListing files = history.ListFiles(CommitHistory::Extent::kAll);
  const std::int64_t retention = request.retain ? request.retain->count() : RetentionMillisOf(*this);
  std::int64_t oldest = FindOldestToKeep(state, files, storage()->Now(location()) - retention);
  if (request.erases()) {
    const std::vector<const LogEntry*> unfinished = state.Unfinished();
    oldest = std::max(oldest, unfinished.empty() ? state.newest() : unfinished.front()->number - 1);
    if (erasure && !state.stuck().empty())
      erasure->Remains(Format("the files of commit {}, which is stuck; run {}", state.stuck()[0]->number,
                              RecoverCommand()));
  }
  const std::int64_t expired = std::ranges::count_if(files, [&](const auto& entry) {
    return entry.first > state.oldest_version && entry.first <= std::min(oldest, last_counted) &&
           !entry.second.statements.empty();
  });
  if (services().dry_run) return expired;

  if (oldest > state.oldest_version) CommitNothing(*this, oldest);
  if (erasure) erasure->NoteLiveJobs();
  const Held held = erasure ? Held::kDelete : Held::kSpare;
  DeleteExpired(history, files, oldest, held);
  DeleteOrphanedCopies(*this, held);
  if (!erasure) return expired;

  std::set<std::string> directories = ListLocationsWithOldVersions(*this);
  directories.insert(location());
  std::set<std::string> registered;
  for (const PartitionDirectory& directory : RegisteredPartitions(*this, {})) {
    if (directory.custom_location) directories.insert(directory.path);
    registered.insert(directory.path);
  }
  erasure->RemoveEmptyPartitionDirectories(registered);
  erasure->DeleteOldVersions({directories.begin(), directories.end()}, [&](std::vector<FileInfo>& versions) {
    SpareLaterCommits(*this, oldest, versions);
  });
  erasure->Finish();
  ForgetLocationsWithOldVersions(*this, directories);
  return expired;
}

}  // namespace lochan

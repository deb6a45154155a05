#include <ranges>

#include "base/errors.h"
#include "storage/bulk.h"
#include "table/directory/commit/commit.h"
#include "table/directory/commit/settle.h"
#include "table/directory/history/expiry.h"
#include "table/history/erasure.h"

namespace lochan {
namespace {

// The commit is a fence. A statement that has read an older version sees the mark when it takes a later
// number, and so cannot bring rows back after this has returned.
void MoveOldestVersion(const DirectoryTable& table, std::int64_t oldest) {
  Job job(table);
  job.AwaitFirstHeartbeat();
  table.CheckDefinition();
  CommitLog(table).MarkOldestVersion(oldest);
  CommitRecord record = CommitRecord::ForStatement(table);
  record.keeps_rows = true;
  WriteSummary summary;
  Commit(table, job, [&](const CommitLog&, const LogState&) { return record; }, summary);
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
  if (!services().dry_run) {
    if (request.erases()) erasure.emplace(*this);
    Recovery recovery = WarnOfRecovery(*this);
    recovery.report = [warn = recovery.report](std::string_view action, const std::string& what) {
      if (action != "leave" && action != "sweep") warn(action, what);
    };
    Recover(recovery);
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
    return entry.first > state.oldest_version && entry.first <= oldest && !entry.second.statements.empty();
  });
  if (services().dry_run) return expired;

  if (oldest > state.oldest_version) MoveOldestVersion(*this, oldest);
  if (erasure) erasure->NoteLiveJobs();
  const Held held = erasure ? Held::kDelete : Held::kSpare;
  DeleteExpired(history, files, oldest, held);
  DeleteOrphanedCopies(*this, held);
  if (!erasure) return expired;

  std::set<std::string> directories = ListLocationsWithOldVersions(*this);
  directories.insert(location());
  for (const PartitionDirectory& directory : RegisteredPartitions(*this, {})) {
    if (directory.custom_location) directories.insert(directory.path);
  }
  erasure->DeleteOldVersions({directories.begin(), directories.end()}, [&](std::vector<FileInfo>& versions) {
    SpareLaterCommits(*this, oldest, versions);
  });
  erasure->Finish();
  ForgetLocationsWithOldVersions(*this, directories);
  return expired;
}

}  // namespace lochan

#include "table/snapshot/orphans.h"

#include "base/errors.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "storage/stores.h"

#include <algorithm>

namespace lochan {
namespace {

// A job that was silent for longer than kLongestSilence gives up, since its revocation may have been deleted
// by then.
constexpr std::chrono::milliseconds kRevocationLife = std::chrono::days(7);
constexpr std::chrono::hours kLongestSilence(24);

std::vector<std::string> FindOrphans(const TableHandle& table, const SnapshotFiles& files,
                                     const std::vector<std::string>& jobs) {
  std::vector<std::string> paths;
  for (FileInfo& file :
       ListAll(*table.storage(), {.prefix = table.location() + "/", .recursive = true, .skip_hidden = true})
           .files) {
    const std::string_view name = FileNameOf(file.path);
    if (files.is_job_output(file.path) && !IsHiddenName(name) &&
        std::ranges::contains(jobs, FindJobMark(name), MarkOfJob))
      paths.push_back(std::move(file.path));
  }
  if (paths.empty()) return paths;
  const std::unordered_set<std::string> used = files.names_in_use();
  std::erase_if(paths, [&](const std::string& path) { return used.contains(std::string(FileNameOf(path))); });
  return paths;
}

void DeleteOldRevocations(const TableHandle& table) {
  const std::string prefix = RevocationPath(table.location(), "");
  for (const FileInfo& file : ListAll(*table.storage(), {.prefix = prefix}).files) {
    if (table.storage()->Now(prefix) - file.modified_millis > kRevocationLife.count())
      table.storage()->Delete(file.path);
  }
}

}  // namespace

// A snapshot in flight refers to new manifests, which look like orphans. So if there are no orphans, no
// snapshot is in flight and no fence is needed.
void DeleteOrphans(const TableHandle& table, const SnapshotFiles& files, const std::vector<std::string>& jobs,
                   const Recovery& request) {
  if (jobs.empty()) return;
  std::vector<std::string> orphans = FindOrphans(table, files, jobs);
  if (!orphans.empty() && !request.dry_run) {
    for (const std::string& job : jobs) table.storage()->Write(RevocationPath(table.location(), job), "");
    files.fence();
    DeleteOldRevocations(table);
    orphans = FindOrphans(table, files, jobs);  // One of the jobs may have committed before the fence.
    DeleteFiles(*table.storage(), orphans, table.context(), RequestWidth(table.location()));
  }
  if (!orphans.empty())
    request.report("sweep", Format("{} that dead jobs wrote and no snapshot names",
                                   Counted(std::ssize(orphans), "file")));
}

void CheckNotRevoked(const TableHandle& table, const Job& job) {
  if (job.longest_silence() < kLongestSilence &&
      !table.storage()->Stat(RevocationPath(table.location(), job.id())))
    return;
  Fail(ErrorCode::kConflict,
       "This job was aborted, or was silent so long that `lochan recover` took it for dead. Run it again.");
}

}  // namespace lochan

#include "table/job/sweep.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/stores.h"

namespace lochan {

// A job writes its heartbeat before it stages anything. So the files are listed first and the heartbeats
// second: a listed file whose job has no heartbeat cannot belong to a live job.
Sweep::Sweep(const TableHandle& table, std::vector<std::string> directories,
             const std::function<const Job*()>& own, const Recovery& request)
    : table_(table), directories_(std::move(directories)), request_(request) {
  for (const std::string& directory : directories_) {
    for (StagedFile& file : table.storage()->ListStaged(directory)) {
      if (const std::string mark(FindJobMark(FileNameOf(file.path))); !mark.empty())
        files_[mark].push_back(std::move(file));
    }
  }
  const std::vector<std::string> jobs = ListJobs(table);
  // Outside the table's directory, files whose job has no heartbeat here may belong to another table's job.
  std::erase_if(files_, [&](const auto& of_job) {
    return !IsWithin(of_job.second[0].path, table.location()) &&
           !std::ranges::contains(jobs, of_job.first, MarkOfJob);
  });
  if (jobs.empty()) return;

  const Job* self = own();
  JobLiveness liveness(table, self, request.older_than);
  std::set<std::string_view> alive;  // The workers of one write share its mark, and any one keeps it alive.
  for (const std::string& job : jobs) {
    if ((self != nullptr && job == self->id()) || alive.contains(MarkOfJob(job))) continue;
    const JobLiveness::Status status = liveness.Check(job);
    if (status.dead) {
      dead_.push_back(job);
      files_.try_emplace(std::string(MarkOfJob(job)));  // A job without files is reported too.
    } else {
      alive.insert(MarkOfJob(job));
      Spare(job);
      request.report("leave", Format("the files of {}, which may be alive", status.who));
    }
  }
}

void Sweep::Spare(std::string_view job) {
  std::erase_if(dead_, [&](const std::string& other) { return MarkOfJob(other) == MarkOfJob(job); });
  files_.erase(std::string(MarkOfJob(job)));
}

void Sweep::Run() const {
  Storage& storage = *table_.storage();
  for (const auto& [mark, files] : files_) {
    if (!request_.dry_run) {
      ForEach(
          table_.context(), table_.Width(option::kCleanupThreads), files.size(),
          [&](std::size_t i) { storage.Discard(files[i]); }, "discarding files");
    }
    const std::string what = files.empty() ? "the heartbeat" : Counted(std::ssize(files), "staged file");
    request_.report("sweep", Format("{} of the dead job {}", what, mark));
  }
  if (request_.dry_run) return;

  for (const std::string& directory : directories_) {
    if (!AbilitiesOf(directory).stages_in_files) continue;
    const std::string place = directory == table_.location() ? StagingPlaceOf(directory) : directory;
    for (const std::string& path : storage.List({.prefix = StagingDirectoryIn(place, "")}).directories) {
      if (files_.contains(FindJobMark(FileNameOf(path))))
        storage.RemoveDirectory(path, Storage::Removal::kIfEmpty);
    }
  }
  for (const std::string& job : dead_) storage.Delete(HeartbeatPath(table_, job));
}

}  // namespace lochan

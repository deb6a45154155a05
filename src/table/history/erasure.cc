#include "table/history/erasure.h"

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/stores.h"

namespace lochan {

Erasure::Erasure(const TableHandle& table) : table_(table) {
  constexpr double kPatienceSeconds = 2;
  JobLiveness liveness(table, nullptr);
  const Stopwatch waiting;
  for (const std::string& job : ListJobs(table)) {
    JobLiveness::Status status = liveness.Check(job);
    while (!status.dead && waiting.seconds() < kPatienceSeconds &&
           table.context().Sleep(kRequestBackoff.AfterWaiting(waiting.elapsed())))
      status = liveness.Check(job);
    if (!status.dead)
      Remains(Format("the files of {}, which began earlier and may be alive; wait for that job", status.who));
  }
}

void Erasure::DeleteOldVersions(const std::vector<std::string>& directories,
                                const std::function<void(std::vector<FileInfo>&)>& spare) {
  Storage& storage = *table_.storage();
  try {
    std::vector<FileInfo> versions;
    for (const std::string& directory : directories)
      std::ranges::move(storage.ListOldVersions(directory + "/"), std::back_inserter(versions));
    if (spare && !versions.empty()) spare(versions);
    ForEach(
        table_.context(), RequestWidth(table_.location()), versions.size(),
        [&](std::size_t i) { storage.DeleteVersion(versions[i]); }, "deleting old versions");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kPermissionDenied) throw;
    Remains(Format("the bucket's old versions, which need the permission to list and to delete versions ({})",
                   Split(error.what(), '\n')[0]));
  }
}

void Erasure::Finish() const {
  if (remains_.empty()) return;
  Fail(ErrorCode::kConflict,
       "The deleted rows of {} are not all erased. They may remain in:\n  {}\nThen run VACUUM again.",
       table_.name(), Join(remains_, "\n  "));
}

}  // namespace lochan

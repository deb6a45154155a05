#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "table/job/job.h"
#include "table/table_handle.h"

namespace lochan {

/// The data files that one job writes for a snapshot table. Each appears under its name as soon as it is
/// complete, since no reader sees it before a snapshot names it. Thread-safe.
class JobFiles {
 public:
  /// With `shared_job`, the files are only staged, for that job's committer to publish. `prefix` starts their
  /// names.
  JobFiles(const TableHandle& table, Job& job, const std::string& shared_job, std::string_view prefix);

  /// A path that has the job's mark, and that DeleteAllBut() knows.
  std::string NewPath(std::string_view directory, std::string_view suffix);
  std::unique_ptr<StagedOutput> Open(std::string_view directory, std::string_view suffix);

  /// What a worker of a shared job has staged.
  const std::vector<StagedFile>& staged() const { return staged_; }
  /// Discards those after a failure, and throws it as one that published nothing.
  [[noreturn]] void DiscardStaged(Error failure) const;
  /// Deletes the files whose names `is_kept` does not accept. After a failure it warns, and leaves them to a
  /// sweep.
  void DeleteAllBut(const std::function<bool(std::string_view name)>& is_kept);

 private:
  const TableHandle& table_;
  Job& job_;
  const std::string stem_;
  const std::string hidden_;
  std::mutex mutex_;
  std::vector<std::string> paths_;
  std::vector<StagedFile> staged_;
};

/// Deletes files that no snapshot names. After a failure it warns, and returns false.
bool DeleteUnused(const TableHandle& table, const std::vector<std::string>& paths);

}  // namespace lochan

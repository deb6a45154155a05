#pragma once

#include "table/job/job.h"

namespace lochan {

/// Finds and removes what lochan's dead jobs staged. No other tool's file has a job's mark, so none is
/// touched.
class Sweep {
 public:
  /// Looks below `directories`, and reports the jobs that may be alive. `own` gives the store's time.
  Sweep(const TableHandle& table, std::vector<std::string> directories,
        const std::function<const Job*()>& own, const Recovery& request);

  /// The dead jobs whose heartbeat files still exist.
  const std::vector<std::string>& dead_jobs() const { return dead_; }

  /// Takes a job out of the sweep, so that its files and heartbeat stay.
  void Spare(std::string_view job);

  /// Discards the files, and then the heartbeats. In a dry run it only reports.
  void Run() const;

 private:
  const TableHandle& table_;
  std::vector<std::string> directories_;
  const Recovery& request_;
  std::vector<std::string> dead_;
  std::map<std::string, std::vector<StagedFile>, std::less<>> files_;  ///< By the mark of their job.
};

}  // namespace lochan

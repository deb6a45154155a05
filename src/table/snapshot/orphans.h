#pragma once

#include <unordered_set>

#include "table/job/job.h"

namespace lochan {

/// What a sweep for orphans needs of a kind. An orphan is a file that a dead job wrote and no snapshot
/// reaches.
struct SnapshotFiles {
  /// Whether a path is one at which a job writes data files or manifests.
  std::function<bool(std::string_view path)> is_job_output;
  /// The names of all that a snapshot, a tag or a branch reaches.
  std::function<std::unordered_set<std::string>()> names_in_use;
  /// Commits an empty snapshot to every branch, so that no publication in flight can still land.
  std::function<void()> fence;
};

/// Deletes the orphans of those jobs. It revokes the jobs first, since one may only have stalled.
void DeleteOrphans(const TableHandle& table, const SnapshotFiles& files, const std::vector<std::string>& jobs,
                   const Recovery& request);

/// Throws kConflict if the job's files may have been swept. A sweep revokes a job and then fences it, so call
/// this after reading the head that a commit builds on.
void CheckNotRevoked(const TableHandle& table, const Job& job);

}  // namespace lochan

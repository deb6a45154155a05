#pragma once

#include "table/directory/history/commit_history.h"
#include "table/directory/read/scan.h"

namespace lochan {

/// The files that the selected partitions had before `commits`, which are newest first. `now` is their
/// listing after those commits. Throws kNotFound, naming the commit, if one was not finished or did not keep
/// a file that is needed.
VersionFiles Rewind(const DirectoryTable& table, VersionFiles now, const std::vector<PastCommit>& commits,
                    const PartitionSelector& selector);

/// The commits after `version`, newest first, up to the version that the statement reads. It notes that the
/// statement depends on `version`.
std::vector<PastCommit> CommitsSince(const DirectoryTable& table, std::int64_t version);

/// Throws kNotFound for a commit that is stuck or was given up.
[[noreturn]] void FailAcrossUnfinished(const DirectoryTable& table, std::int64_t commit);

}  // namespace lochan

#pragma once

#include "table/directory/commit/commit_log.h"
#include "table/directory/read/list_partitions.h"

namespace lochan {

/// Lists the directories whose files a write replaces, in every spelling, given the partitions that get rows.
std::vector<PartitionDirectory> ListReplaced(const DirectoryTable& table, const WriteMode& mode,
                                             const std::vector<Partition>& written);

/// The selected directories that stuck commits hold. They may have no files, so a listing can miss them.
std::vector<DirectoryChange> DirectoriesOfStuckCommits(const CommitLog& log, const LogState& state,
                                                       const PartitionSelector& selector);

}  // namespace lochan

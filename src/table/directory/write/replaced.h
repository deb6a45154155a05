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

/// A directory that a rewrite takes files from. `directory.files` are those.
struct RewrittenDirectory {
  PartitionDirectory directory;
  std::vector<FileInfo> staying;
  std::optional<std::int64_t> removed_rows = 0;
};

/// Throws as FailOutdated() if a file to remove is no longer there.
std::vector<RewrittenDirectory> ListRewritten(const DirectoryTable& table,
                                              const std::vector<RemovedFile>& files);

}  // namespace lochan

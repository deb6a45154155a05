#pragma once

#include "table/directory/history/kept_files.h"

namespace lochan {

/// Some data files of a table, at one of its versions.
struct VersionFiles {
  std::vector<PartitionDirectory> directories;
  KeptPlaces kept;           ///< Of those that have been removed.
  std::int64_t version = 0;  ///< The others were in their places after this commit.
};

/// The selected partitions, at the version that all of the statement's scans see.
VersionFiles ListVersion(const DirectoryTable& table, const PartitionSelector& selector);

/// The plan is valid while the table is.
std::unique_ptr<ScanPlan> PlanFiles(const DirectoryTable& table, Filter filter, VersionFiles files);

/// Other tools' files come first, in the order given. lochan's writes follow, oldest first, each with its
/// files in the order of their numbers.
void SortAsWritten(std::vector<FileInfo>& files);

}  // namespace lochan

#pragma once

#include "table/directory/read/list_partitions.h"

/// `_SUCCESS`: an empty file in a partition's directory, which says that the partition is complete.
namespace lochan {

/// Removes, with a warning, the directories at a custom location. No marker is written outside the table's
/// directory.
void SkipCustomLocations(const DirectoryTable& table, std::vector<PartitionDirectory>& directories);

}  // namespace lochan

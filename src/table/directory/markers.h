#pragma once

#include "table/directory/list_partitions.h"

/// `_SUCCESS`: an empty file in a partition's directory, which says that the partition is complete.
namespace lochan {

std::string MarkerPath(const PartitionDirectory& directory);

/// In batches. If it throws, some may be gone.
void DeleteMarkers(const DirectoryTable& table, const std::vector<const PartitionDirectory*>& directories,
                   const Context& context);

/// In parallel, over any that exist. Those at a custom location are skipped with a warning, so that nothing
/// is written outside the table's directory. Returns how many it wrote; if it throws, the message names the
/// partitions not marked.
std::int64_t WriteMarkers(const DirectoryTable& table, std::vector<const PartitionDirectory*> directories,
                          const Context& context);

/// The directories to mark for these partitions. If the catalog manages them, it is asked once, and those
/// that it lacks are skipped with a warning. Otherwise one that does not exist yet is marked as an empty
/// partition.
std::vector<PartitionDirectory> DirectoriesToMark(const DirectoryTable& table,
                                                  const std::vector<Partition>& partitions);

}  // namespace lochan

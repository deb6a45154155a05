#pragma once

#include "table/directory/read/list_partitions.h"

/// `_SUCCESS`: a file in a partition's directory, which says that the partition is complete.
namespace lochan {

/// A marker is empty, and its time says since when the partition is done. One that is written again over the
/// same rows holds that earlier time, so that it wakes no consumer.
std::string MarkerText(std::optional<std::int64_t> done_millis);

/// Since when the directory's marker says that it is done. Nothing if it has none.
std::optional<std::int64_t> ReadDoneTime(Storage& storage, const std::string& directory);

/// Removes, with a warning, the directories at a custom location. No marker is written outside the table's
/// directory.
void SkipCustomLocations(const DirectoryTable& table, std::vector<PartitionDirectory>& directories);

}  // namespace lochan

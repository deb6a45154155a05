#pragma once

#include "table/directory/list_partitions.h"

namespace lochan {

/// Lists the directories whose files a write replaces, in every spelling, given the partitions that get rows.
std::vector<PartitionDirectory> ListReplaced(const DirectoryTable& table, const WriteMode& mode,
                                             const std::vector<Partition>& written);

}  // namespace lochan

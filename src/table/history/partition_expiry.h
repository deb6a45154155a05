#pragma once

#include "table/writable_table.h"

namespace lochan {

/// The partitions that are older than `partition.expiration-time`. One whose values spell no time is kept,
/// with a warning.
std::vector<Partition> FindExpiredPartitions(const WritableTable& table);

}  // namespace lochan

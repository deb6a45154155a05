#pragma once

#include "table/writable_table.h"

namespace lochan {

/// What sys.mark_partition_done does. Returns how many it marked, or with `dry_run` would mark.
std::int64_t MarkDoneByHand(const WritableTable& table, const std::vector<Partition>& partitions,
                            bool dry_run);

}  // namespace lochan

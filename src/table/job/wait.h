#pragma once

#include "lochan/lake.h"
#include "table/writable_table.h"

namespace lochan {

/// As Lake::Wait().
void WaitForMarkers(const WritableTable& table, const std::vector<Partition>& partitions,
                    const WaitOptions& options);

}  // namespace lochan

#pragma once

#include "table/table.h"

namespace lochan {

/// A plan that reads rows which are in memory.
std::unique_ptr<ScanPlan> PlanOfBatches(arrow::RecordBatchVector batches);

}  // namespace lochan

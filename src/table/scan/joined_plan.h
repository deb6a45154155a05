#pragma once

#include <memory>

#include "table/table.h"

namespace lochan {

/// The files of one plan and then those of another, which has the same columns. `second_table` is that of
/// `second`. Both plans can be saved, and the result is saved as a pair of what they give.
std::unique_ptr<ScanPlan> JoinPlans(std::unique_ptr<ScanPlan> first, std::unique_ptr<ScanPlan> second,
                                    std::shared_ptr<const Table> second_table);

}  // namespace lochan

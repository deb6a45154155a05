#pragma once

#include <functional>
#include "base/tasks/context.h"
#include "table/table.h"

namespace lochan {

/// All of a plan's rows, in order. Several pieces are decoded ahead of the reader. `table` is the plan's.
std::unique_ptr<RowSource> ReadPlan(std::shared_ptr<const Table> table, std::unique_ptr<ScanPlan> plan,
                                    std::vector<int> columns, const Context& context,
                                    std::int64_t read_ahead);

/// The same with all of the table's columns.
std::unique_ptr<RowSource> ReadAllColumns(std::shared_ptr<const Table> table, std::unique_ptr<ScanPlan> plan,
                                          const Context& context, std::int64_t read_ahead);

/// Gives what `next` returns, and stays at its end once that was null.
std::unique_ptr<RowSource> RowsFrom(std::move_only_function<std::shared_ptr<arrow::RecordBatch>()> next);
/// Gives rows that are in memory already.
std::unique_ptr<RowSource> ReadBatches(std::vector<std::shared_ptr<arrow::RecordBatch>> batches);

}  // namespace lochan

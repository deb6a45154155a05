#pragma once

#include "lochan/partition_statistics.h"
#include "schema/rows.h"
#include "table/table.h"

namespace lochan {

/// Makes a table's rows when it is scanned. It may leave null the columns that are not needed, and may be
/// called on any thread.
using RowMaker = std::function<Rows(const std::function<bool(std::string_view column)>& is_needed)>;

std::shared_ptr<const Table> MakeComputedTable(TableName name, std::vector<Field> columns,
                                               RowMaker make_rows);

/// The same for a table with nested columns, whose maker gives a batch.
using BatchMaker = std::function<std::shared_ptr<arrow::RecordBatch>(
    const std::function<bool(std::string_view column)>& is_needed)>;
std::shared_ptr<const Table> MakeNestedComputedTable(TableName name, std::vector<Field> columns,
                                                     BatchMaker make_rows);

/// The columns of every table's `$partitions`, and one of its rows.
std::vector<Field> PartitionColumns();
std::vector<Value> PartitionRow(const std::string& name, const PartitionStatistics& size, bool done);

}  // namespace lochan

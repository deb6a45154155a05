#pragma once

#include "format/file_format.h"
#include "lochan/lake.h"
#include "schema/rows.h"
#include "table/write_mode.h"

namespace lochan {

/// A result with these rows. A field's type is STRING unless given.
Result RowsResult(const std::vector<Field>& columns, const Rows& rows);

/// Rows that are computed as they are read. It reads the first at once, while the statement can still start
/// again.
Result StreamResult(std::shared_ptr<arrow::Schema> schema, std::unique_ptr<RowSource> rows);

/// For a write that is not repeated, since an earlier run with its commit id made it.
Result LandedBefore(const std::string& table);

/// What a dry run says of a write: a row for each partition that it would change.
Result PreviewResult(const std::string& table, const std::vector<PartitionChange>& changes);

/// What a dry run says of another statement: "would <action>".
Result DryRunResult(std::string_view action);

}  // namespace lochan

#pragma once

#include "table/iceberg/iceberg_table.h"
#include "table/kind.h"

/// As their namesakes in TableKind. Each is one commit.
namespace lochan::iceberg {

Result Alter(const TableHost& host, const TableDefinition& definition, const SchemaChange& change);
WriteSummary Replace(const IcebergTable& table, const TableSchema& schema, RowSource& rows);

}  // namespace lochan::iceberg

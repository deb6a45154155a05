#pragma once

#include "table/directory/directory_table.h"
#include "table/kind.h"

namespace lochan {

/// As TableKind::Alter().
Result Alter(const TableHost& host, const DirectoryTable& table, const SchemaChange& change);

/// As TableKind::Replace().
WriteSummary Replace(const TableHost& host, const DirectoryTable& table, const TableSchema& schema,
                     RowSource& rows);

}  // namespace lochan

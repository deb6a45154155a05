#pragma once

#include "table/directory/directory_table.h"
#include "table/kind.h"

namespace lochan {

/// As TableKind::Alter().
Result Alter(const TableHost& host, const DirectoryTable& table, const SchemaChange& change);

}  // namespace lochan

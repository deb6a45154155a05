#pragma once

#include "table/kind.h"

namespace lochan {

/// These are TableKind's, for directory tables.
TableSchema DefineDirectoryTable(const NewTable& request, std::vector<Field> columns, Options options,
                                 const Context& context);
Result CreateDirectoryTable(const TableHost& host, const NewTable& request, Options options);
void CreateDirectoryTableAsDefined(const TableHost& host, TableDefinition table);

}  // namespace lochan

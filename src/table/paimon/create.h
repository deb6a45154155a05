#pragma once

#include "table/kind.h"

namespace lochan::paimon {

/// These implement TableKind's methods for Paimon tables.
TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options);
Result Create(const TableHost& host, const NewTable& request, Options options);
void CreateAsDefined(const TableHost& host, TableDefinition table);

}  // namespace lochan::paimon

#pragma once

#include "table/table.h"

/// How the SQL and filesystem catalogs show their tables to Paimon's own catalogs.
namespace lochan {

/// Where Paimon puts a database's tables.
std::string DatabaseLocation(std::string_view warehouse, std::string_view database);

/// The Paimon table that needs no stored definition: it is not external, lies where Paimon puts it, and has
/// its full name for an id.
TableDefinition PlainPaimonTable(std::string_view warehouse, const TableName& name);

bool IsPlainPaimonTable(std::string_view warehouse, const TableDefinition& table);

[[noreturn]] void RefuseToReplace(const TableDefinition& plain_paimon_table);

/// Whether it is a Paimon table in the directory of its own name, even if it is external.
bool IsPaimonInUsualPlace(std::string_view warehouse, const TableDefinition& table);

/// Whether a table with a stored definition is also entered in Java Paimon's list of table names, which keeps
/// Java from using the same name. A Paimon table is not entered, since Java would then look for it in its
/// usual place.
bool IsNamedToJava(const TableDefinition& defined);

/// Whether the warehouse holds the files of a PlainPaimonTable() of this name, and are neither being created
/// nor being dropped.
bool HoldsPlainPaimonTable(Storage& storage, std::string_view warehouse, const TableName& name);

}  // namespace lochan

#pragma once

#include <optional>

#include "catalog/hive/thrift.h"
#include "table/table.h"

/// Between a table's definition and the metastore's entry for it.
namespace lochan::hive {

/// A parameter that lochan changes whenever it changes the entry.
inline constexpr const char* kRevision = "lochan.revision";

std::string IdOf(const Thrift& table);
bool IsPaimon(const Thrift& table);
/// Whether the metastore says which of an Iceberg table's metadata files is current.
bool IsIceberg(const Thrift& table);

/// Whether the entry only shows other engines the columns that the table keeps in its own files.
bool HasCopyOfColumns(const TableDefinition& table);

/// Whether a partition's values are those in its directory's name as they are, and not as Hive would spell
/// them.
bool RegistersDirectoryNames(const TableDefinition& table);

/// Refuses, by name, a table that lochan cannot read as Hive would.
TableDefinition DefinitionOf(const Thrift& table);

/// For Catalog::AllTables(). Nothing if it has no files that lochan could reach.
std::optional<TableDefinition> OutlineOf(const Thrift& table);

/// `like` is as for LocationOf().
Thrift NewEntry(const TableDefinition& table, std::string_view like);

/// Changes the entry's columns, options and comment, and leaves the rest as it is.
void ChangeEntry(const TableDefinition& before, const TableDefinition& after, Thrift& table);

/// The same table as one that the metastore takes for external, and so never moves. lochan still deletes its
/// files when it is dropped.
Thrift Pinned(Thrift table);

}  // namespace lochan::hive

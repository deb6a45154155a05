#pragma once

#include <optional>

#include "catalog/hive/thrift.h"
#include "table/table.h"

/// Converts between a table's definition and the metastore's entry for it.
namespace lochan::hive {

/// A parameter that lochan changes whenever it changes the entry.
inline constexpr const char* kRevision = "lochan.revision";

std::string RevisionOf(const Thrift& table);
std::string IdOf(const Thrift& table);
bool IsPaimon(const Thrift& table);
/// Whether it is an Iceberg table whose current metadata file is recorded in the metastore.
bool IsIceberg(const Thrift& table);

/// Whether the table keeps its columns in its own files, so that the entry has only a copy for other engines.
bool HasCopyOfColumns(const TableDefinition& table);

/// Whether another job has changed the definition since `read` was read. A copy of the columns does not
/// count.
bool HasChangedSince(const TableDefinition& read, const TableDefinition& stored);

/// Whether the change has rewritten the files. Hive reads those by each partition's own copy of the columns.
bool PartitionsNeedNewColumns(const TableDefinition& before, const TableDefinition& after);

/// Whether partitions are registered with the values in their directory names unchanged, instead of in Hive's
/// spelling.
bool RegistersDirectoryNames(const TableDefinition& table);

/// Throws kUnsupported, naming the table, if lochan cannot read it as Hive would.
TableDefinition DefinitionOf(const Thrift& table);

/// For Catalog::AllTables(). Nothing if it has no files that lochan could reach.
std::optional<TableDefinition> OutlineOf(const Thrift& table);

/// `like` is as for LocationOf().
Thrift NewEntry(const TableDefinition& table, std::string_view like);

/// Changes the entry's columns, options and comment, and leaves the rest as it is.
void ChangeEntry(const TableDefinition& before, const TableDefinition& after, Thrift& table);

/// The parameter with such a table's current metadata file.
inline constexpr const char* kMetadataLocation = "metadata_location";
/// Nothing unless IsIceberg().
std::optional<std::string> MetadataFileOf(const Thrift& table);
/// Makes the entry that of an Iceberg table with this metadata file and these columns, as Iceberg's own
/// catalog does.
void PointEntryAt(const std::string& metadata_file, const TableSchema& schema, Thrift& table);

/// The entry marked as external, so that the metastore never moves its files. If the table was managed,
/// lochan still deletes the files when it is dropped.
Thrift AsExternal(Thrift table);

}  // namespace lochan::hive

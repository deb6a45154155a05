#pragma once

#include "schema/table_schema.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

/// Converts between a table's metadata and the TableSchema that statements read and change.
namespace lochan::iceberg {

/// A property of the tables whose directory lochan chose, and whose files DROP TABLE therefore deletes. Users
/// do not see it.
inline constexpr const char* kManagedKey = "lochan.managed";

/// `columns` are those of one of the table's schemas.
TableSchema SchemaOf(const Metadata& table, const std::vector<Field>& columns);

/// What becomes of the rows that the table has when its schema changes.
enum class OldRows : std::uint8_t { kStay, kGo };
/// The updates that give a table the schema `wanted`; none if it has that. Fields without an id that the
/// table has given out are new. Refuses what Iceberg does not allow.
Updates UpdatesFor(const nlohmann::json& document, TableSchema wanted, OldRows old_rows);

// The parts of UpdatesFor(). Each takes a Completed() document.

/// Gives the new fields their ids.
void AddColumnUpdates(const nlohmann::json& document, int format_version, std::vector<Field>& columns,
                      OldRows old_rows, Updates& updates);
/// The partition spec and the sort order. The schema's fields have their ids.
void AddLayoutUpdates(const nlohmann::json& document, int format_version, const TableSchema& wanted,
                      Updates& updates);

}  // namespace lochan::iceberg

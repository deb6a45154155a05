#pragma once

#include "table/kind.h"
#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// The key of an option that differs between the schemas, and that says how stored rows were placed, ordered
/// or merged. Empty if there is none.
std::string_view FindLayoutChange(const TableSchema& before, const TableSchema& after);

/// The schema after `change`. Refuses a change under which the stored rows would be misread. Stores nothing.
TableSchema Changed(const PaimonTable& table, const StoredSchema& before, const SchemaChange& change);

/// Adds a schema file, under the lock that commits take.
void AddSchema(const PaimonTable& table, const SchemaChange& change);

/// As TableKind::Alter(). It adds the schema file itself, unless the catalog does that.
Result Alter(const TableHost& host, const PaimonTable& table, const SchemaChange& change);

/// Both also update the options that name the column. Both refuse a partition key, primary key or bucket key.
void RenameColumn(TableSchema& schema, const std::string& name, const std::string& to);
void DropColumn(TableSchema& schema, const std::string& name);
void WidenColumn(TableSchema& schema, const std::string& name, const DataType& type);

}  // namespace lochan::paimon

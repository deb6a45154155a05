#pragma once

#include "catalog/hive/thrift.h"
#include "schema/table_schema.h"

/// Converts between a table's schema and Hive's columns. What those columns cannot express is kept in the
/// table parameters `lochan.schema.N`.
namespace lochan::hive {

/// Hive's columns for the fields that are not in `keys`, and for the partition keys. `time` is as for
/// HiveTypeOf().
Thrift DataColumns(const TableSchema& schema, const std::vector<std::string>& keys, std::string_view time);
Thrift KeyColumns(const TableSchema& schema);

/// Replaces the parameters `lochan.schema.N` with `schema`.
void StoreSchema(const TableSchema& schema, TextMap& parameters);

/// The schema of a metastore table. The options, and any column that Hive has not changed, come from the
/// stored schema. Throws kUnsupported, with a message that completes "it has ...".
TableSchema SchemaOf(const Thrift& table, std::string_view time);

}  // namespace lochan::hive

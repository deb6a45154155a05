#pragma once

#include "catalog/hive/thrift.h"
#include "schema/table_schema.h"

/// A table's columns as Hive has them, and the parameters in which lochan keeps what those cannot say.
namespace lochan::hive {

/// For each of the fields that is not one of `keys`, or for each of `keys`. `time` is as for HiveTypeOf().
Thrift DataColumns(const TableSchema& schema, const std::vector<std::string>& keys, std::string_view time);
Thrift KeyColumns(const TableSchema& schema);

/// Replaces those parameters.
void StoreSchema(const TableSchema& schema, TextMap& parameters);

/// The columns and partition keys that Hive has. One that Hive has not changed is as it was stored, and so
/// are the options. Throws kUnsupported, with a message that is a clause.
TableSchema SchemaOf(const Thrift& table, std::string_view time);

}  // namespace lochan::hive

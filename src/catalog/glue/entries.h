#pragma once

#include <nlohmann/json.hpp>

#include "catalog/hive/thrift.h"
#include "schema/table_schema.h"

/// Glue's tables and partitions are Hive's, spelled as JSON. These convert them to and from the metastore's
/// form, so that catalog/hive maps both to lochan's definitions. What Hive has no field for is carried along,
/// and survives the way back.
namespace lochan::glue {

hive::Thrift TableFromGlue(const nlohmann::json& table);
/// A `TableInput`.
nlohmann::json TableToGlue(const hive::Thrift& table);
/// The `Table` that TableFromGlue() was given, without its columns. Empty for a new one.
nlohmann::json OriginalOf(const hive::Thrift& entry);

/// Gives an Iceberg table's columns the parameters that Iceberg's own Glue catalog gives them, and what
/// people have added to them in Glue. `before` is the entry from before hive::PointEntryAt().
void DescribeIcebergColumns(const hive::Thrift& before, const TableSchema& schema, hive::Thrift& table);

hive::Thrift PartitionFromGlue(const nlohmann::json& partition);
/// A `PartitionInput`.
nlohmann::json PartitionToGlue(const hive::Thrift& partition);

}  // namespace lochan::glue

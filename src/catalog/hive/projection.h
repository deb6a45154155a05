#pragma once

#include "catalog/hive/thrift.h"
#include "table/table.h"

/// Athena's partition projection: the table's parameters say which partitions there may be and where, and
/// none is registered. lochan finds such a table's partitions by listing its directory.
namespace lochan::hive {

bool HasProjection(const Thrift& table);

/// Sets the options by which a listing finds the partitions. Throws kUnsupported, with a message that
/// completes "it has ...", if they lie where it would not.
void FollowProjection(const Thrift& table, Options& options);

/// Refuses to write a table in which Athena would look for a new partition under another name.
void CheckProjectionFindsNewPartitions(const TableName& name, const Thrift& table);

}  // namespace lochan::hive

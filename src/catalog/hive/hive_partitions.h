#pragma once

#include "catalog/hive/metastore.h"
#include "table/partition_registry.h"

namespace lochan::hive {

/// The registry of the metastore's table with the name of `table`. It has no transactions, and never deletes
/// a file. `metastore` must outlive it.
std::shared_ptr<PartitionRegistry> MakeRegistry(Metastore& metastore, const TableDefinition& table);

/// Removes, from a table's or a partition's parameters, those that let an engine answer a query from
/// statistics alone.
void RemoveAccuracyParameters(TextMap& parameters);

}  // namespace lochan::hive

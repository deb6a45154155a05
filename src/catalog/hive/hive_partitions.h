#pragma once

#include "catalog/hive/entry_store.h"
#include "table/partition_registry.h"

namespace lochan::hive {

/// The registry of the store's table with the name of `table`. It has no transactions, and never deletes a
/// file. `store` must outlive it.
std::shared_ptr<PartitionRegistry> MakeRegistry(EntryStore& store, const TableDefinition& table);

/// Removes, from a table's or a partition's parameters, those that let an engine answer a query from
/// statistics alone.
void RemoveAccuracyParameters(TextMap& parameters);

}  // namespace lochan::hive

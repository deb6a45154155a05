#pragma once

#include "catalog/hive/metastore.h"
#include "table/partition_registry.h"

namespace lochan::hive {

/// The partitions of the metastore's table of that name. It has no transactions, and no file is ever deleted.
/// `metastore` must outlive it.
std::shared_ptr<PartitionRegistry> MakeRegistry(Metastore& metastore, const TableDefinition& table);

/// Takes out of a table's or a partition's parameters what lets an engine answer a query from statistics
/// alone.
void WithdrawClaims(TextMap& parameters);

}  // namespace lochan::hive

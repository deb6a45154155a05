#pragma once

#include "table/paimon/paimon_table.h"

/// A Hive metastore lists the partitions of a Paimon table's main branch, if the table asks for that. These
/// functions report changed partitions to the catalog's watcher, if there is one. The table has already
/// changed by then, so a failure is only a warning.
namespace lochan::paimon {

/// For a commit to a table that is in its catalog.
void ReportWritten(const PaimonTable& table, const SnapshotChange& change);

/// For a new table, once it is in its catalog.
void ReportFirstPartitions(const PaimonTable& table);

/// For DROP PARTITION. A snapshot does not show that a partition has become empty, so a commit cannot report
/// that.
void ReportDropped(const PaimonTable& table, const std::vector<Partition>& dropped);

}  // namespace lochan::paimon

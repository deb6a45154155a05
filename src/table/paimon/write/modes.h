#pragma once

#include "table/paimon/paimon_table.h"

/// What each WriteMode means for a Paimon table.
namespace lochan::paimon {

/// Refuses a way of changing rows that the table's merge engine would not carry out as it is meant.
void CheckMode(const PaimonTable& table, const WriteMode& mode);

/// The partitions that a write of `files` replaces whole.
std::vector<PartitionPattern> Replaced(const PaimonTable& table, const WriteMode& mode,
                                       const std::vector<Entry>& files);

/// The files of a snapshot in the partitions that a rewrite takes files from.
struct RewrittenPartitions {
  Entries removed;
  Entries staying;
};

/// Throws as FailOutdated() if a file to remove is no longer in the snapshot.
RewrittenPartitions FindRewritten(const PaimonTable& table, const std::optional<Snapshot>& snapshot,
                                  const WriteMode& mode);

}  // namespace lochan::paimon

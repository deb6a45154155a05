#pragma once

#include "table/paimon/paimon_table.h"
#include "table/paimon/write/index_edit.h"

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
  DeletedRows deleted_rows;  ///< In those that stay, if the table has deletion vectors.
};

/// Throws as FailOutdated() if a file to remove is no longer in the snapshot.
RewrittenPartitions FindRewritten(const PaimonTable& table, const std::optional<Snapshot>& snapshot,
                                  const WriteMode& mode);

/// What it takes to give the head the files of an older snapshot.
struct Rollback {
  Entries removed;
  Entries restored;
  Entries revised;       ///< Those that stay, but with another deletion vector.
  bool is_whole = true;  ///< No partition that differs is left out.
};

/// `choose` may be empty, for all partitions.
Rollback FindRollback(const PaimonTable& table, const std::optional<Snapshot>& head, const Snapshot& target,
                      const PartitionChooser& choose);

}  // namespace lochan::paimon

#pragma once

#include <set>
#include <string>
#include <vector>

#include "table/iceberg/write/snapshot_update.h"

/// How a write finds out that an earlier run of it has landed.
namespace lochan::iceberg {

/// The table's commit id as snapshots and receipts have it, with any branch. Empty if it has none.
std::string CommitIdOf(const IcebergTable& table);
/// Whether a write with that id has landed, by the snapshots in `head` or by its receipt. Throws
/// kAlreadyExists if that was another write than this.
bool HasCommitLanded(const IcebergTable& table, const Metadata& head);
/// A receipt outlives its snapshot. This writes one for a snapshot that has a commit id.
void WriteReceiptFor(const IcebergTable& table, const Snapshot& snapshot);

/// Writes the receipts of snapshots that are about to expire. One whose branch was dropped unpublished loses
/// its receipt.
void SettleReceipts(const IcebergTable& table, const Metadata& head, const std::set<std::int64_t>& expiring);

/// For an append without a commit id: whether one of `other_jobs` was a run of the same append, and died
/// after its commit. Throws kAlreadyExists if it was, but its rows may differ from those of `files`. That job
/// is then forgotten, so that the next run appends.
bool RepeatsInterruptedAppend(const IcebergTable& table, const LocatedTable& head,
                              const std::vector<std::string>& other_jobs, const std::vector<Entry>& files);

}  // namespace lochan::iceberg

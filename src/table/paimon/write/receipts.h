#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// How a repeated write is recognized by its commit id: from the commit user of its snapshot, or from a
/// receipt file, which outlives the snapshot.

/// The user that stands for the table's commit id. Empty if it has none.
std::string UserOfCommitId(const PaimonTable& table);

/// Does nothing for a snapshot that was made without a commit id.
void WriteReceipt(const History& history, const Snapshot& snapshot);

/// These two throw kAlreadyExists if a different write has used the table's commit id.
bool HasReceipt(const PaimonTable& table);

/// The snapshot from `first` up to `head` that has the table's commit id, and is not a compaction.
std::optional<Snapshot> FindCommit(const PaimonTable& table, std::int64_t first, const Snapshot& head);

/// The commit id that a snapshot was made under, or nothing.
std::string CommitIdOf(const Snapshot& snapshot);

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// How a write with a commit id is known again: by its snapshot's user, and once that has expired, by a
/// receipt.

/// The user that stands for the table's commit id. Empty if it has none.
std::string UserOfCommitId(const PaimonTable& table);

/// Does nothing for a snapshot that was made without a commit id.
void WriteReceipt(const History& history, const Snapshot& snapshot);

/// These two throw kAlreadyExists if another write has the table's commit id.
bool HasReceipt(const PaimonTable& table);

/// The snapshot with that id, other than a compaction, from `first` up to `head`.
std::optional<Snapshot> FindCommit(const PaimonTable& table, std::int64_t first, const Snapshot& head);

}  // namespace lochan::paimon

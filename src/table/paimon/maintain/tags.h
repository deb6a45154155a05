#pragma once

#include "table/paimon/write/commit.h"

namespace lochan::paimon {

/// Names a snapshot, whose files then outlive its expiry.
void CreateTag(const PaimonTable& table, const std::string& name, const Snapshot& snapshot);

/// Also deletes the files that only the tag used. Refuses a tag that still guards a rollback.
void DeleteTag(const PaimonTable& table, const std::string& name);

/// Makes an older snapshot's rows the current ones, and loses no snapshot. Expiry deletes the files that
/// later snapshots dropped, so a tag guards those of `target` until all these snapshots have expired.
Committed RollBack(const PaimonTable& table, const Snapshot& target);

/// Deletes the guards of rollbacks that have become the oldest snapshot or older.
void DeleteSpentGuards(const PaimonTable& table);

}  // namespace lochan::paimon

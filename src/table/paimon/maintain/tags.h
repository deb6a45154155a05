#pragma once

#include "table/paimon/write/commit.h"

namespace lochan::paimon {

/// Names a snapshot, whose files then outlive its expiry.
void CreateTag(const PaimonTable& table, const std::string& name, const Snapshot& snapshot);

/// Also deletes the files that only the tag used. Refuses a tag that still guards a rollback.
void DeleteTag(const PaimonTable& table, const std::string& name);

/// Adds a snapshot with the rows of the older snapshot `target`; no snapshot is lost. Expiry would delete the
/// restored files, because the snapshots after `target` dropped them. So a guard tag on `target` keeps those
/// files until all of those snapshots have expired.
/// With `choose`, only the partitions that it gives are restored.
Committed RollBack(const PaimonTable& table, const Snapshot& target,
                   const PartitionChooser& choose = nullptr);

/// Deletes the guard tags that are no longer needed, because every snapshot before their rollback has
/// expired.
void DeleteObsoleteGuards(const PaimonTable& table);

}  // namespace lochan::paimon

#pragma once

#include "table/iceberg/write/snapshot_update.h"

namespace lochan::iceberg {

/// These throw kConflict, after which the statement runs again if it can. `head` is the table's newest
/// metadata.

/// If the files that were written for the table's columns, constraints and partition spec no longer fit them.
void CheckDefinitionFits(const IcebergTable& table, const Metadata& head, const SnapshotUpdate& update);
/// If a snapshot since the statement's has added, changed or removed rows where the statement read, or has
/// deleted rows from a file that the update removes or deletes from.
void CheckSnapshotsSince(const IcebergTable& table, const LocatedTable& head, const SnapshotUpdate& update);

}  // namespace lochan::iceberg

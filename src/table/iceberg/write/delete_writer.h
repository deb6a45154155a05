#pragma once

#include "table/iceberg/write/snapshot_update.h"
#include "table/snapshot/job_files.h"

namespace lochan::iceberg {

/// Merge-on-read: has the update delete these rows of these data files, by position delete files in format
/// version 2 and by deletion vectors in version 3. A file's earlier deletes are folded in, and a file that
/// has no row left is removed instead.
void WriteDeletes(const IcebergTable& table, JobFiles& output, PlannedFiles files, PositionsByFile rows,
                  SnapshotUpdate& update);

}  // namespace lochan::iceberg

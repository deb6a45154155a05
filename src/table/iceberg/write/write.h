#pragma once

#include "table/iceberg/write/data_writer.h"
#include "table/iceberg/write/snapshot_update.h"

namespace lochan::iceberg {

/// One write of any sort: `stage` writes its files and completes the update, which is then committed. If it
/// fails before the commit, it deletes its files. If the outcome is unknown, it keeps them. Throws as
/// WritableTable::Write() does.
using Stage = std::function<void(JobFiles& output, SnapshotUpdate& update)>;
WriteSummary StageAndCommit(Committer& committer, SnapshotUpdate update, const Stage& stage);

/// Has the update replace the selected partitions, by the files that it has added so far.
void StageOverwrite(const IcebergTable& table, JobFiles& output, PartitionSelection selection,
                    SnapshotUpdate& update);

/// Writes rows that are new to the table, once it has checked them.
std::vector<Entry> WriteNewRows(const IcebergTable& table, JobFiles& output, RowSource& rows);
/// Checks the files' rows as those of a write are checked.
void CheckRowsIn(const IcebergTable& table, PlannedFiles files);
/// Writes the files' rows anew, with their lineage.
std::vector<Entry> CopyRows(const IcebergTable& table, JobFiles& output, PlannedFiles files,
                            const RowOrder& order = {});

}  // namespace lochan::iceberg

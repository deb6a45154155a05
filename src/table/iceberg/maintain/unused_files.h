#pragma once

#include <vector>

#include "table/history/erasure.h"
#include "table/iceberg/iceberg_table.h"

namespace lochan::iceberg {

/// Throws kConflict if a metadata file shows that another table or another catalog uses the table's
/// directory.
void CheckHasNoRival(const IcebergTable& table);

/// Deletes the files in the table's directory that its newest metadata does not need, and that no running
/// writer may:
///   - those that the metadata in `earlier` reached;
///   - metadata files that are too old to be listed;
///   - those of lochan's jobs that have ended;
///   - any other data or metadata file that is three days old, as in Spark's remove_orphan_files.
/// With an `erasure`, it notes there what it had to leave.
void DeleteUnusedFiles(const IcebergTable& table, const std::vector<LocatedTable>& earlier, Erasure* erasure);

}  // namespace lochan::iceberg

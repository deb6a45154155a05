#pragma once

#include "table/iceberg/iceberg_table.h"

namespace lochan::iceberg {

/// Commits the files' rows, without the deleted ones, as new files in their place. It also drops the delete
/// files that then apply to nothing. It conflicts only with a job that removes one of the files, or deletes
/// from it by position.
WriteSummary Compact(const IcebergTable& table, PlannedFiles files, const RowOrder& order = {});

/// Commits the same files in new manifests, ordered by partition, which say nothing of any removed file.
WriteSummary RewriteManifests(const IcebergTable& table);

}  // namespace lochan::iceberg

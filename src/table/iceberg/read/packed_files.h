#pragma once

#include "table/iceberg/read/plan_files.h"
#include "table/packed.h"

/// How planned and new files pass between the processes of one job.
namespace lochan {

LOCHAN_PACKABLE(DeleteIndex::File, it.path, it.spec_id, it.partition, it.sequence_number)
LOCHAN_PACKABLE(DeleteIndex::DeleteFile, it.file, it.kind, it.unpartitioned, it.referenced_data_file,
                it.min_path, it.max_path)

namespace iceberg {

LOCHAN_PACKABLE(Metrics, it.id, it.values, it.nulls, it.nans, it.lower, it.upper)
LOCHAN_PACKABLE(FileDetails, it.format, it.rows, it.size, it.metrics, it.equality_ids, it.offset, it.length,
                it.sort_order_id)
LOCHAN_PACKABLE(Entry, it.indexed, it.details)
LOCHAN_PACKABLE(Task, it.file, it.format, it.rows, it.location, it.deletes, it.first_row_id)
LOCHAN_PACKABLE(PlannedFiles, it.tasks, it.deletes, it.delete_details)

}  // namespace iceberg
}  // namespace lochan

#pragma once

#include "table/directory/commit/commit_record.h"

namespace lochan {

/// For a job that stalled, and deleted markers when commit `number`, with `record`, was no longer its own.
/// Puts back those that the log says should be there. It takes the table's lock, and a failure is a warning.
void RestoreLostMarkers(const DirectoryTable& table, std::int64_t number, const CommitRecord& record);

}  // namespace lochan

#pragma once

#include "table/directory/commit/commit_record.h"

namespace lochan {

/// For a job that stalled, and deleted markers after it had lost commit `number`, whose record is `record`.
/// Puts back the markers that the log says should exist. Takes the table's lock. A failure is only a warning.
void RestoreLostMarkers(const DirectoryTable& table, std::int64_t number, const CommitRecord& record);

}  // namespace lochan

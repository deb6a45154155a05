#pragma once

#include "table/directory/commit/commit_log.h"

namespace lochan {

/// The step of commit `number` that gives the table its new columns in the catalog. It comes before any file
/// changes, and may be repeated. It then marks the log, so that a reader who has the old columns looks the
/// table up again.
void Redefine(const CommitLog& log, std::int64_t number, const Redefinition& change);

/// Whether the catalog has the columns that commit `number`, or a later one, gave the table.
bool IsRedefinedBy(const DirectoryTable& table, std::int64_t number);

}  // namespace lochan

#pragma once

#include "lochan/write_summary.h"
#include "table/directory/replaced.h"
#include "table/directory/stage.h"

namespace lochan {

/// Makes a staged write visible, after deleting the files that it replaces.
///
/// Throws Error with code
///   kCommitUnknown  old files may be gone and new ones missing; every file still staged is kept, and the
///                   message says where.
///   any other       the table is as it was, and the staged files are discarded.
WriteSummary Commit(const DirectoryTable& table, const WriteMode& mode, StagedWrite write);

}  // namespace lochan

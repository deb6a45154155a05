#pragma once

#include "table/directory/write/stage.h"

namespace lochan {

/// Makes a staged write visible, in place of the files that it replaces. Throws as Commit() does. The staged
/// files stay unless they are published.
WriteSummary CommitWithoutDiscarding(const DirectoryTable& table, const WriteMode& mode, StagedWrite& write);

}  // namespace lochan

#pragma once

#include "table/directory/write/stage.h"

namespace lochan {

/// Makes a staged write visible, in place of the files that it replaces. Throws as Commit() does. The staged
/// files stay unless they are published.
WriteSummary CommitWithoutDiscarding(const DirectoryTable& table, const WriteMode& mode, StagedWrite& write);

/// Runs the commit of a staged write. If that fails as not published, or finds that it has landed before,
/// this discards the write.
WriteSummary DiscardingUnlessPublished(const DirectoryTable& table, const StagedWrite& write,
                                       const std::function<WriteSummary()>& commit);

}  // namespace lochan

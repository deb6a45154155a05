#pragma once

#include "table/directory/commit/commit_log.h"
#include "table/directory/write/stage.h"
#include "table/write/write_steps.h"

namespace lochan {

/// For an append without a commit id: whether it is a rerun of a dead writer's commit that this job has just
/// finished, as shown by files with the same bytes. Throws as FailAsRepeat() if the statement was the same
/// but the files differ.
bool RepeatsFinishedCommit(const CommitLog& log, const StagedWrite& write);

}  // namespace lochan

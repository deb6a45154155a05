#pragma once

#include "table/directory/commit/commit_log.h"
#include "table/directory/write/stage.h"
#include "table/write/write_steps.h"

namespace lochan {

/// For an append without a commit id: whether a dead writer's commit that this job has just finished added
/// the same files, so that this is its rerun. Throws as FailAsRepeat() if only the statement was the same.
bool RepeatsFinishedCommit(const CommitLog& log, const StagedWrite& write);

}  // namespace lochan

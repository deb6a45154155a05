#pragma once

#include "table/directory/commit/finish.h"

namespace lochan {

/// Waits until no commit is open, and returns the listing that showed that. A dead job's commit is taken
/// over: an undecided one is aborted, and a decided one is finished or, failing that, marked as stuck. The
/// caller holds `lock`.
LogState Settle(const CommitLog& log, const Job& job, Lock& lock, const Recovery& request);

/// A recovery request that reports each action as a warning, for a writer that recovers as a side effect.
Recovery WarnOfRecovery(const DirectoryTable& table);
/// The same as Settle(), with a job and a lock of its own.
void SettleWithOwnJob(const DirectoryTable& table);

/// Refuses to abandon a commit, since the job described by `who` may be alive and go on with it.
[[noreturn]] void FailAlive(const DirectoryTable& table, std::int64_t number, std::string_view who);

/// Says that a stuck commit is in the way, why, and what to do.
[[noreturn]] void FailStuck(const DirectoryTable& table, std::int64_t number, std::string_view why,
                            const std::vector<DirectoryChange>& in_the_way);

}  // namespace lochan

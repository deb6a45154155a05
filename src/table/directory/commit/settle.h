#pragma once

#include "table/directory/commit/finish.h"

namespace lochan {

/// Waits until no commit is open, and returns the listing that showed it. A commit whose job is dead is taken
/// over: aborted if it was undecided, and else finished or, if it cannot be, marked as stuck. The caller
/// holds `lock`.
LogState Settle(const CommitLog& log, const Job& job, Lock& lock, const Recovery& request);

/// For a writer, which tells what it recovered as warnings.
Recovery WarnOfRecovery(const DirectoryTable& table);
/// The same as Settle(), with a job and a lock of its own.
void SettleOnTheWay(const DirectoryTable& table);

/// Refuses to abandon a commit, since the job that `who` has may go on with it.
[[noreturn]] void FailAlive(const DirectoryTable& table, std::int64_t number, std::string_view who);

/// Says that a stuck commit is in the way, why, and what to do.
[[noreturn]] void FailStuck(const DirectoryTable& table, std::int64_t number, std::string_view why,
                            const std::vector<DirectoryChange>& in_the_way);

}  // namespace lochan

#pragma once

#include "table/directory/commit/finish.h"
#include "table/write/write_steps.h"

namespace lochan {

/// Makes a commit's record, given a log with no open commit, or returns nothing if there is nothing to do. It
/// is called under the lock, and again if another writer takes the commit's number first.
using PlanCommit = std::function<std::optional<CommitRecord>(const CommitLog& log, const LogState& state)>;

/// Commits to a directory table, so that a crash at any point leaves the old rows or, after recovery, the
/// new:
///
///   1. Take the lock, and wait for or finish the last commit. Its number plus one is this commit's.
///   2. Call `plan`, and add the record to the log.
///   3. Confirm that the record is the newest, that its files are still staged, and that they fit the table's
///      definition.
///   4. Delete the markers that the commit outdates.
///   5. Write the decision "go". This is the point of no return.
///   6. Delete the old files, publish the new ones, register and mark the partitions, and close the commit.
///      These steps are retried after a transient failure. Beside them, archive and expire older commits.
///
/// docs/internals/directory-commit.md explains why this is safe.
///
/// Returns the record, or nothing if `plan` gave none. It sets the summary's version, and adds to its phases
/// and marked partitions.
/// Throws Error with code
///   kCommitUnknown  the decision is, or may be, go. The staged files must be kept, for recovery.
///   any other       the table is as it was, and the staged files may be discarded.
std::optional<CommitRecord> Commit(const DirectoryTable& table, Job& job, const PlanCommit& plan,
                                   WriteSummary& summary, const Recovery* request = nullptr);

/// Whether a commit under the table's commit id, if it has one, has been published. Throws as
/// CheckIsSameWrite().
bool HasReceipt(const DirectoryTable& table);

/// Revokes `jobs` with an empty commit by `own`. Afterwards they cannot start a commit, and any commit that
/// they had started is closed or stuck.
void RevokeJobs(const CommitLog& log, Job& own, const std::vector<std::string>& jobs,
                const Recovery* request = nullptr);

}  // namespace lochan

#pragma once

#include "table/directory/commit/finish.h"
#include "table/write/write_steps.h"

namespace lochan {

/// Says what a commit is to do, given a log with no open commit. It is called under the lock, and again if
/// another writer takes the number first. Nothing means that there is nothing to do.
using PlanCommit = std::function<std::optional<CommitRecord>(const CommitLog& log, const LogState& state)>;

/// Commits to a directory table, so that a crash at any point leaves the old rows or, after recovery, the
/// new:
///
///   lock, and wait for or finish the last commit; its number plus one is this commit's
///   plan, and write the record
///   confirm that it is the newest, that its files are still staged, and that they fit the table's definition
///   delete markers
///   decide: go is the point of no return
///   clean up, publish, register and mark; close the record. These outlast any trouble that may pass.
///
/// Returns the record, or nothing if `plan` gave none. It adds to the summary's phases and marked partitions.
/// Throws Error with code
///   kCommitUnknown  the decision is, or may be, go. The staged files must be kept, for recovery.
///   any other       the table is as it was, and they may be discarded.
std::optional<CommitRecord> Commit(const DirectoryTable& table, Job& job, const PlanCommit& plan,
                                   WriteSummary& summary, const Recovery* request = nullptr);

/// Whether a commit under the table's commit id, if it has one, has been published. Throws as
/// CheckIsSameWrite().
bool HasReceipt(const DirectoryTable& table);

/// Afterwards those jobs cannot start a commit, and any that they had started is closed or stuck.
void RevokeJobs(const CommitLog& log, Job& own, const std::vector<std::string>& jobs,
                const Recovery* request = nullptr);

}  // namespace lochan

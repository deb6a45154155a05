#pragma once

#include "table/paimon/write/commit.h"

/// `table` is the main branch. Hold a Job on it while calling these.
namespace lochan::paimon {

/// Refuses a name that a new branch cannot have.
void CheckNewBranch(const PaimonTable& table, const std::string& name);
/// Without `start`, the branch has the table's columns and no rows.
void CreateBranch(const PaimonTable& table, const std::string& name, const std::optional<Snapshot>& start);

/// Refuses a branch that does not exist, or that the table reads from.
void CheckCanDeleteBranch(const PaimonTable& table, const std::string& name);
/// Also deletes the files that only the branch used.
void DeleteBranch(const PaimonTable& table, const std::string& name);

/// Gives the table the branch's columns, and a new snapshot with its rows. Unlike Java's, it deletes no
/// snapshot, so it can be undone. Without `force` it refuses to replace rows that the table has got since the
/// branch started. A dry run only checks.
Committed FastForward(const PaimonTable& table, const std::string& name, bool force);

}  // namespace lochan::paimon

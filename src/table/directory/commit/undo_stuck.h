#pragma once

#include "table/directory/commit/inspect.h"
#include "table/job/job.h"

/// A stuck commit that has kept its old files can be undone, by a new commit.
namespace lochan {

/// Whether all the old files that commit `number` has removed so far are kept, and no other tool has written
/// in its directories. `found` is for the same record.
bool CanUndo(const DirectoryTable& table, std::int64_t number, const CommitRecord& stuck,
             const Inspection& found);

/// The record of a commit by `job` that deletes what the stuck one has published, and brings back what it has
/// removed. It stages those files.
CommitRecord StageUndo(const DirectoryTable& table, const Job& job, std::int64_t number,
                       const CommitRecord& stuck, const Inspection& found);

/// What takes back the stuck commit's change of columns, if the catalog has that.
std::optional<Redefinition> UndoOfRedefinition(const DirectoryTable& table, std::int64_t number,
                                               const CommitRecord& stuck);

}  // namespace lochan

#pragma once

#include "table/directory/commit/inspect.h"
#include "table/job/job.h"

/// A rewrite's new files hold rows that cannot be made again once its old files are deleted. On an object
/// store those new files are open uploads until they are published, and a lifecycle rule may abort them. So
/// the old files are first copied to `_lochan/kept/<job>/`, and the copies stay until the commit is closed.
namespace lochan {

/// Makes the copies that these files need, and says whether any did. Throws kStaleRead if one has changed.
bool KeepFiles(const DirectoryTable& table, const std::string& job, const std::vector<RemovedFile>& files);

/// Whether the copies of all of a record's old files are still there.
bool HasKeptFiles(const DirectoryTable& table, const CommitRecord& record);

void DeleteKeptFiles(const DirectoryTable& table, const std::string& job);

/// Marks all jobs' copies, before commits are given up, so that no sweep deletes what may be the rows' last
/// copy.
void HoldKeptFiles(const DirectoryTable& table);

/// The directories that have this mark.
std::vector<std::string> HeldDirectories(const DirectoryTable& table);

std::string KeptDirectory(const DirectoryTable& table, std::string_view job);

/// The record of a commit by `job` that undoes a stuck one, whose record keeps its old files. It deletes what
/// that one has published, and stages the files that it has deleted under new names. `found` is for the same
/// record.
CommitRecord StageUndo(const DirectoryTable& table, const Job& job, const CommitRecord& stuck,
                       const Inspection& found);

}  // namespace lochan

#pragma once

#include "table/directory/history/commit_history.h"
#include "table/directory/history/kept_files.h"

/// The end of a directory table's history. Expiry first moves the log's mark of the oldest version forward,
/// and then deletes what the commits up to the mark have kept.
namespace lochan {

/// How long the table's history lasts. A session can lengthen that, but not shorten it.
std::int64_t RetentionMillisOf(const DirectoryTable& table);

/// What a writer does beside its commit, number `own`: expires some old commits, archives those that the log
/// no longer needs, and prunes them. Its work is bounded, and it needs no lock.
void TidyHistory(const CommitHistory& history, std::int64_t own);

/// Deletes the kept files of those jobs, which can no longer commit, unless a commit of theirs needs them.
void DeleteCopiesOfUnpublishedJobs(const DirectoryTable& table, const std::vector<std::string>& jobs,
                                   Held held = Held::kSpare);

/// As TableKind::DeleteHistory().
void DeleteHistory(const DirectoryTable& table);

using HistoryListing = std::map<std::int64_t, HistoryFiles>;

/// The newest version that can be made the oldest, given that the commits before `cutoff_millis` may expire.
std::int64_t FindOldestToKeep(const LogState& state, const HistoryListing& files, std::int64_t cutoff_millis);

/// Deletes what the commits up to `oldest` have kept, with their statements, and the records before it. The
/// mark must be there already.
void DeleteExpired(const CommitHistory& history, const HistoryListing& files, std::int64_t oldest, Held held);

/// The custom locations at which expired commits have left a bucket's old versions. An erasure must find
/// those even after their partitions are dropped.
std::set<std::string> ListLocationsWithOldVersions(const DirectoryTable& table);
void ForgetLocationsWithOldVersions(const DirectoryTable& table, const std::set<std::string>& locations);

}  // namespace lochan

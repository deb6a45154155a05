#pragma once

#include <set>

#include "table/directory/commit/commit_log.h"

namespace lochan {

using Lister = std::function<std::vector<PartitionDirectory>()>;

/// What a listing is for.
enum class Purpose : std::uint8_t {
  kRows,        ///< An open append is left out instead of waited for.
  kMeasuring,   ///< Every open commit is waited for.
  kPartitions,  ///< The same, and the partitions of a stuck commit are given, without files, instead of
                ///< refused.
};

struct SettledListing {
  std::vector<PartitionDirectory> directories;
  std::int64_t as_of = 0;  ///< The listing shows the table as this commit left it.
};

/// Runs `list`, which covers the selected partitions, so that its result shows all of each commit or none.
/// That takes one listing of the log before and one after, and writes nothing. It waits for an open commit
/// that touches those partitions. If that commit's job is dead, a table opened for writing recovers it, and
/// any other says to run `lochan recover`.
SettledListing ListSettled(const DirectoryTable& table, const PartitionSelector& selector, Purpose purpose,
                           const Lister& list);

/// The same for ListPartitions().
std::vector<PartitionDirectory> ListSettledPartitions(const DirectoryTable& table,
                                                      const PartitionSelector& selector, Purpose purpose,
                                                      std::size_t width = 0);

/// As ListSettled(), for a query: all of a statement's scans of the table see the same commits. `selects`
/// says which changes concern this scan. Throws kStaleRead if a commit since the first scan has replaced
/// files that this scan selects.
using ChangeTest = std::function<bool(const DirectoryChange&)>;
std::vector<PartitionDirectory> ListPinned(const DirectoryTable& table, const ChangeTest& selects,
                                           Purpose purpose, const Lister& list);

/// The version that all of the statement's scans see. If none has listed the table yet, this chooses it.
std::int64_t PinVersion(const DirectoryTable& table);

/// For a statement that writes the table: notes the files that a scan found, and how to list them again.
void NoteRead(const DirectoryTable& table, const std::vector<PartitionDirectory>& seen, Lister list_again);

bool HasReadOwnTable(const DirectoryTable& table);

/// Throws as WritableTable::FailOutdated() unless those listings show the same files now. A commit calls it
/// once it has chosen its number.
void CheckReadsAreCurrent(const DirectoryTable& table);

/// Runs `change` in a catalog transaction, and passes it the partitions that commits have touched since
/// `listing`. `change` must skip those, or it could store the statistics of half a commit, or overwrite newer
/// ones.
using Touched = std::set<Partition, PartitionLess>;
void ChangeRegistry(const DirectoryTable& table, const SettledListing& listing,
                    const std::function<void(const Touched&)>& change);

}  // namespace lochan

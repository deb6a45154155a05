#pragma once

#include "table/paimon/paimon_table.h"

/// What a commit checks against the latest snapshot. The checks are needed even with a lock: files are
/// written before the lock is taken, and not every writer takes it.
namespace lochan::paimon {

/// Throws kConflict if the table was dropped since it was opened, even if a new table has the same name and
/// location.
void CheckIsSameTable(const PaimonTable& table);

/// The id of the table's newest schema. Throws kConflict if, since the table was opened, it was dropped, or
/// changed so that new files would not fit it.
std::int64_t NewestCompatibleSchema(const PaimonTable& table);

/// Throws as WritableTable::FailOutdated() if another commit has added, changed or removed rows that the
/// statement's scans may have selected.
void CheckReadsAreCurrent(const PaimonTable& table, const std::optional<Snapshot>& head);

/// Throws kConflict if a file to delete is no longer live, if a file to add is live already, or if two files
/// of one level above 0 would have overlapping keys. Also if the vectors or the older rows that the
/// compaction found in the snapshot that it `read` have changed.
void CheckCompaction(const PaimonTable& table, const std::optional<Snapshot>& read,
                     const std::optional<Snapshot>& head, const std::vector<Entry>& changes);

/// Whether one of the manifests deletes a file that the changes add.
bool AddsWhatWasDeleted(const PaimonTable& table, std::vector<Manifest> manifests,
                        const std::vector<Entry>& changes);

/// Refuses to add a file that no longer exists. A snapshot that can still be read does not prove that its
/// files exist, since Java's expiry deletes the files first.
void CheckAddedFilesExist(const PaimonTable& table, const Entries& changes);

/// With postponed buckets: whether another writer has given a partition of the new files another number of
/// buckets.
bool HasOtherBucketCounts(const PaimonTable& table, const std::optional<Snapshot>& head,
                          const std::vector<Entry>& files);

}  // namespace lochan::paimon

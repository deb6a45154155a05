#pragma once

#include "table/paimon/paimon_table.h"

/// What a commit checks against the head. The lock makes none of it needless: files are written before it is
/// taken, and not every writer has it.
namespace lochan::paimon {

/// Throws kConflict if the table was dropped since it was opened, even if another has its name and place.
void CheckIsSameTable(const PaimonTable& table);

/// The id of the table's newest schema. Throws kConflict if, since the table was opened, it was dropped, or
/// changed so that new files would not fit it.
std::int64_t NewestCompatibleSchema(const PaimonTable& table);

/// Throws as WritableTable::FailOutdated() if rows were added, changed or removed where the statement has
/// read.
void CheckReadsAreCurrent(const PaimonTable& table, const std::optional<Snapshot>& head);

/// Throws kConflict if a file to delete is gone, one to add is there, or the keys of a level would overlap.
void CheckCompaction(const PaimonTable& table, const std::optional<Snapshot>& head,
                     const std::vector<Entry>& changes);

/// Whether one of the manifests deletes a file that the changes add.
bool AddsWhatWasDeleted(const PaimonTable& table, std::vector<Manifest> manifests,
                        const std::vector<Entry>& changes);

/// Refuses to bring back a file that is gone. Java's expiry deletes files before the snapshots that name
/// them.
void CheckAddedFilesExist(const PaimonTable& table, const Entries& changes);

/// Refuses to delete files from a snapshot that has index files, which would then be wrong.
void CheckHasNoIndex(const PaimonTable& table, const Snapshot& head);

}  // namespace lochan::paimon

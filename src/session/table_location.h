#pragma once

#include "session/attached_catalog.h"

namespace lochan {

/// The directory of a new table without LOCATION.
std::string ChooseLocation(const AttachedCatalog& home, const TableName& name);

/// As ClearRemains(), for the directories that a table of this name may have had, or for all of a database's.
bool ClearRemainsOf(const AttachedCatalog& home, const TableName& name);
std::vector<std::string> ClearRemainsIn(const AttachedCatalog& home, const Database& database);

/// Records that credentials were vended for the table's directory. They may still be valid after a drop, so a
/// later table of the same name gets another directory.
void NoteVendedKeys(const AttachedCatalog& home, const std::string& location);

/// Checks a LOCATION that a user gave. Refuses one where writing or dropping one table would delete
/// another's files, or the warehouse's.
std::string CheckedLocation(const AttachedCatalog& home, std::string_view given);

/// The part of that which refuses the warehouse, a database's directory and `_lochan`.
void CheckIsNotCatalogs(const AttachedCatalog& home, const std::string& location);

/// Refuses a property that would have the table write into another's directory, or the warehouse's own.
void CheckDirectoryProperty(const AttachedCatalog& home, const TableDefinition& table, std::string_view key,
                            std::string_view value);

/// Refuses to go on if deleting the directory of `table` would delete another table's files.
void CheckSoleUser(std::span<const TableDefinition> all, const TableDefinition& table);

/// Keeps a new table from taking the directory of one that is about to be renamed.
void ReserveLocation(const AttachedCatalog& home, const TableDefinition& table);

bool IsReserved(const AttachedCatalog& home, const std::string& location);

/// Refuses a location that is in, at or above the directory of any table but `own`.
void CheckNoTableOverlaps(const AttachedCatalog& home, const std::string& location,
                          const TableName& own = {});

}  // namespace lochan

#pragma once

#include "sql/session.h"

namespace lochan {

/// Whether there is a file that is neither hidden nor empty, at any depth.
bool HoldsFiles(Storage& storage, const std::string& directory);

/// The directory of a new table without LOCATION. Refuses one that holds files, which DROP TABLE would
/// delete.
std::string ChooseLocation(const Session& session, const TableName& name);

/// Checks a LOCATION that a user gave. Refuses one where writing or dropping one table would delete
/// another's files, or the warehouse's.
std::string CheckedLocation(const Session& session, std::string_view given);

/// Refuses to go on if deleting the directory of `table` would delete another table's files.
void CheckSoleUser(const Session& session, const TableDefinition& table);

/// Keeps a new table from taking the directory of one that is about to be renamed.
void ReserveLocation(const Session& session, const TableDefinition& table);

/// Refuses a partition's location that is in, at or above any table's directory.
void CheckNoTableOverlaps(const Session& session, const std::string& location);

}  // namespace lochan

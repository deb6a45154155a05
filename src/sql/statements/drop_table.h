#pragma once

#include "session/session.h"

namespace lochan {

/// For a table whose directory holds no other's files. Returns false if its name is no longer that table's.
/// `note` gets what is kept.
bool DropTable(Session& session, const TableDefinition& table, std::string& note);

/// Whether dropping the table has lochan delete its files.
bool OwnsFiles(const Session& session, const TableDefinition& table);

}  // namespace lochan

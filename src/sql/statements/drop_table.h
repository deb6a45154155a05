#pragma once

#include "session/session.h"

namespace lochan {

/// Drops a table. The caller must have checked that its directory holds no other table's files. Returns false
/// if the name no longer belongs to that table. `note` receives a sentence about the files that are kept.
bool DropTable(Session& session, const TableDefinition& found, std::string& note);

/// Whether dropping the table has lochan delete its files.
bool OwnsFiles(const Session& session, const TableDefinition& table);

}  // namespace lochan

#pragma once

#include "server/paimon/call.h"

/// Schemas and their changes, as clients send them.
namespace lochan::server {

/// Without the option `path`. Refuses what would be lost in storing it.
TableSchema ReadSchema(const Call& call, const json& node);

/// Applies one of an alteration's `changes`.
void ApplyChange(const Call& call, const TableDefinition& table, const json& change, TableSchema& schema);

}  // namespace lochan::server

#pragma once

#include "server/paimon/call.h"

/// Schemas and their changes, as clients send them.
namespace lochan::server {

/// A client's schema, without the option `path`. Refuses anything that lochan could not store.
TableSchema ReadSchema(const Call& call, const json& node);

/// Applies one of an alteration's `changes`.
void ApplyChange(const Call& call, const TableDefinition& table, const json& change, TableSchema& schema);

}  // namespace lochan::server

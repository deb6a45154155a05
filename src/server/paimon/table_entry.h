#pragma once

#include "server/paimon/call.h"

/// Converts between a table's definition and the protocol's form of it.
namespace lochan::server {

/// The protocol's snapshots and branches are for these tables alone.
bool IsPaimonTable(const TableDefinition& table);

/// The protocol's name for the table's kind.
std::string TypeOf(const TableDefinition& table);

/// Whether a table with these options may also have some that only other engines know.
bool TakesForeignOptions(const Options& options);

/// The table as clients are given it.
json Describe(const Call& call, const Target& target);

}  // namespace lochan::server

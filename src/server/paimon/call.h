#pragma once

#include "catalog/paimon_rest/protocol.h"
#include "server/protocol.h"
#include "table/paimon/paimon_table.h"

namespace lochan::server {

using rest::Member;

/// A table that a request names.
struct Target {
  TableDefinition table;
  std::string branch;

  LockTarget lock() const { return {table.name.database, table.name.table, branch, table.id}; }
};

/// One request that has been admitted, with a session to answer it.
struct Call : Admitted {
  Session& session;
  const AttachedCatalog& home;
  const json& defaults;  ///< Of the configuration.

  /// These throw a Failure with 404.
  Database RequireDatabase(const std::string& name) const;
  Target RequireTable(const std::string& database, const std::string& object) const;
  Target RequireTable() const { return RequireTable(names[0], names[1]); }

  /// Clients write a snapshot table's metadata, which could name any file. So the storage of such a table is
  /// confined to its directory.
  TableServices ServicesFor(const TableDefinition& table) const;
  TableHost host() const;

  /// Both are for Paimon tables. HistoryOf() refuses any other kind.
  std::shared_ptr<const paimon::History> HistoryOf(const Target& target) const;
  std::shared_ptr<const paimon::PaimonTable> OpenPaimon(
      const Target& target, paimon::PaimonTable::NewCommitFunction new_commit = nullptr) const;
};

/// A pattern is empty for all names, a name, or a prefix followed by `%`.
bool Matches(std::string_view pattern, std::string_view name);

/// A reply with the requested page of the sorted `names`, as the list `key`. `describe` gives the item for a
/// name, or null to skip it.
json PageOf(const Call& call, const char* key, const std::vector<std::string>& names,
            const std::function<json(const std::string&)>& describe);

}  // namespace lochan::server

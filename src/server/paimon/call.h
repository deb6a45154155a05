#pragma once

#include "catalog/paimon_rest/protocol.h"
#include "server/access.h"
#include "server/boundary.h"
#include "server/failure.h"
#include "server/metrics.h"
#include "server/vendor.h"
#include "table/paimon/paimon_table.h"

namespace lochan::server {

using nlohmann::json;
using rest::Member;

/// What all requests share.
struct Shared {
  Boundary boundary;
  json defaults;
  std::unique_ptr<Vendor> vendor;  ///< Null unless credentials are vended.
  Metrics metrics;
};

/// A table that a request names.
struct Target {
  TableDefinition table;
  std::string branch;

  LockTarget lock() const { return {table.name.database, table.name.table, branch, table.id}; }
};

/// One request that has been admitted, with a session to answer it.
struct Call {
  Shared& shared;
  Session& session;
  Caller caller;
  /// The parts of the path that name something, decoded: the database first, and then the table.
  std::vector<std::string> names;
  Options::Map query;
  json body;

  /// From the query, or else the body. Empty if it is in neither.
  std::string Parameter(const char* key) const;
  /// How many items the page may have.
  std::int64_t PageSize() const;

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

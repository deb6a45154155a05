#pragma once

#include "catalog/rest/json_client.h"
#include "catalog/sql/iceberg_entries.h"
#include "catalog/sql/sql_catalog.h"
#include "server/iceberg/metadata_cache.h"
#include "server/protocol.h"

/// The server of Iceberg's REST protocol. Names are case-sensitive here, as in Iceberg, but two that differ
/// only in case cannot both be made. Messages start with Iceberg's own words, which its clients look for.
namespace lochan::iceberg_server {

using nlohmann::json;
using rest::Member;
using server::Failure;
using server::TextOf;
using Type = IcebergEntries::Type;

/// One request that has been admitted, with the catalog to answer it from.
struct Call : server::Admitted {
  const AttachedCatalog& home;
  SqlCatalog& catalog;
  MetadataCache::Turns& turns;

  IcebergEntries& entries() const { return catalog.iceberg(); }

  /// The namespace, and the table or view, that the path names.
  std::string Namespace() const;
  TableName Name() const { return {Namespace(), names.at(1)}; }

  /// Its metadata, as it was last seen.
  StoredMetadata& Known() const { return turns.MetadataOf(Name()); }

  /// These throw a Failure with 404.
  Database RequireNamespace(const std::string& name) const;
  /// Returns its metadata file.
  std::string Require(const TableName& name, Type type) const;

  /// For a table or view that is to be made. Refuses a bad name, one that is taken, and a missing namespace.
  void RequireFree(const TableName& name, Type type) const;
  /// What has this name in any letter case, be it a table of another kind.
  std::optional<Type> FindNamesake(const TableName& name) const;
};

/// The database for a namespace's levels. Empty if no database can have that name.
std::string DatabaseOf(const std::vector<std::string>& levels);
/// The same for a namespace in a path or a query.
std::string DatabaseInUrl(std::string_view joined);
std::vector<std::string> LevelsOf(std::string_view database);
/// From a `TableIdentifier`.
TableName NameIn(const json& identifier);

/// `Table` or `View`.
const char* NounOf(Type type);
Failure Missing(const TableName& name, Type type);

/// A reply with the requested page of `names`, as the list `key`. A request without `pageToken` gets all.
std::string PageOf(const Call& call, const char* key, std::vector<std::string> names,
                   const std::function<json(const std::string&)>& describe);

}  // namespace lochan::iceberg_server

#include "catalog/open_catalog.h"

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/text.h"
#include "catalog/filesystem/filesystem_catalog.h"
#include "catalog/glue/glue_catalog.h"
#include "catalog/hive/hive_catalog.h"
#include "catalog/iceberg_rest/iceberg_catalog.h"
#include "catalog/paimon_rest/rest_catalog.h"
#include "catalog/sql/sql_catalog.h"
#include "options/catalog_options.h"
#include "options/rest_options.h"
#include "storage/stores.h"

namespace lochan {

namespace {

SqlConnector ConnectorFor(std::string_view address, const std::string& warehouse, const Context& context) {
  constexpr std::string_view kSqlite = "sqlite:";
  if (address.starts_with("postgresql://") || address.starts_with("postgres://"))
    return PostgresqlConnector(address, context);
  if (address.starts_with("mysql://")) return MysqlConnector(address, context);
  if (!address.empty() && !address.starts_with(kSqlite)) {
    // The message shows only the scheme, since the rest may hold a password.
    Fail(ErrorCode::kUnsupported,
         "lochan has no catalog of the kind {}. Use sqlite:FILE, postgresql://USER@HOST/DATABASE, "
         "mysql://USER@HOST/DATABASE, iceberg+https://HOST/PATH, glue, thrift://HOST:PORT, "
         "http(s)://HOST:PORT or filesystem.",
         Excerpt(address.substr(0, address.find_first_of(":= "))));
  }
  const std::string path = address.empty() ? JoinPath(warehouse, "_lochan/catalog.db")
                                           : NormalizeLocation(address.substr(kSqlite.size()));
  if (AbilitiesOf(path).is_remote) {
    Fail(ErrorCode::kInvalidArgument,
         "A SQLite catalog cannot be on an object store. Give a local file: sqlite:catalog.db.");
  }
  return SqliteConnector(path, context);
}

bool IsFilesystem(std::string_view address, const std::string& warehouse) {
  return address == "filesystem" || (address.empty() && AbilitiesOf(warehouse).is_remote);
}

std::string IdentityOf(std::string address, const std::string& warehouse, const Options& options) {
  if (address.empty())
    address = IsFilesystem(address, warehouse) ? "filesystem" : "sqlite:" + warehouse + "/_lochan/catalog.db";
  if (address == kGlueAddress)
    address += options.Text(option::kGlueId) + options.Text(option::kSigningRegion);
  if (address.starts_with("sqlite:")) {
    address = NormalizeLocation(address.substr(address.find(':') + 1));
  } else {
    address = address.substr(0, address.find('?'));
    address.erase(0, address.rfind('@') + 1);
  }
  return Digest(Format("{} {} {}", address, warehouse, options.Text(option::kCatalogKey)));
}

}  // namespace

// To add a kind of catalog, add a folder beside this file and a branch here.
OpenedCatalog OpenCatalog(std::string_view address, const std::string& warehouse, const Options& options,
                          const std::shared_ptr<Storage>& storage, const Context& context) {
  OpenedCatalog opened;
  const bool chooses_places = IsRestAddress(address) || IsIcebergRestAddress(address);
  if (!warehouse.empty() && !chooses_places) opened.warehouse = NormalizeLocation(warehouse);
  if (IsIcebergRestAddress(address)) {
    opened.catalog = MakeIcebergRestCatalog(address, warehouse, options, storage, context);
  } else if (address == kGlueAddress) {
    opened.catalog = MakeGlueCatalog(opened.warehouse, options, context);
  } else if (IsRestAddress(address)) {
    if (!warehouse.contains('/')) opened.name = warehouse;
    opened.catalog = MakeRestCatalog(address, warehouse, options, storage, context);
  } else if (IsHiveAddress(address)) {
    opened.catalog = MakeHiveCatalog(address, opened.warehouse, options, storage, context);
  } else {
    opened.catalog = IsFilesystem(address, opened.warehouse)
                         ? MakeFilesystemCatalog(opened.warehouse, options, storage, context)
                         : MakeSqlCatalog(ConnectorFor(address, opened.warehouse, context), opened.warehouse,
                                          options, context, storage);
    // Checked after the address, since a mistyped address may be why a warehouse seems to be needed.
    if (warehouse.empty()) FailWithoutWarehouse();
  }
  opened.identity = IdentityOf(std::string(address), opened.warehouse, options);
  return opened;
}

void FailWithoutWarehouse() {
  Fail(ErrorCode::kInvalidArgument,
       "Tables need a warehouse, and none was given. Pass --warehouse DIR or set LOCHAN_WAREHOUSE. To an "
       "ATTACH, add (warehouse 'DIR').");
}

}  // namespace lochan

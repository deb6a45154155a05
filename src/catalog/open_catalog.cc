#include "catalog/open_catalog.h"

#include "base/errors.h"
#include "base/text.h"
#include "catalog/filesystem/filesystem_catalog.h"
#include "catalog/hive/hive_catalog.h"
#include "catalog/sql/sql_catalog.h"
#include "storage/stores.h"

namespace lochan {

namespace {

SqlConnector ConnectorFor(std::string_view address, const std::string& warehouse, const Context& context) {
  constexpr std::string_view kSqlite = "sqlite:";
  if (address.starts_with("postgresql://") || address.starts_with("postgres://"))
    return PostgresqlConnector(address, context);
  if (address.starts_with("mysql://")) return MysqlConnector(address, context);
  if (!address.empty() && !address.starts_with(kSqlite)) {
    // Only the scheme is repeated: the rest may hold a password.
    Fail(ErrorCode::kUnsupported,
         "lochan has no catalog of the kind {}. Use sqlite:FILE, postgresql://USER@HOST/DATABASE, "
         "mysql://USER@HOST/DATABASE, thrift://HOST:PORT, http(s)://HOST:PORT or filesystem.",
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

}  // namespace

std::unique_ptr<Catalog> OpenCatalog(std::string_view address, const std::string& warehouse,
                                     const Options& options, const std::shared_ptr<Storage>& storage,
                                     const Context& context) {
  if (IsHiveAddress(address)) return MakeHiveCatalog(address, warehouse, options, storage, context);
  if (address == "filesystem" || (address.empty() && AbilitiesOf(warehouse).is_remote))
    return MakeFilesystemCatalog(warehouse, options, storage, context);
  return MakeSqlCatalog(ConnectorFor(address, warehouse, context), warehouse, options, context);
}

}  // namespace lochan

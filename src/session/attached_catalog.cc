#include "session/attached_catalog.h"

#include "base/errors.h"
#include "base/text.h"
#include "catalog/dry_run_catalog.h"
#include "catalog/named_catalog.h"
#include "catalog/open_catalog.h"
#include "catalog/paimon_layout.h"
#include "catalog/stored_names.h"
#include "storage/stores.h"

namespace lochan {
namespace {

// Spark writes `t.snapshots` for a table's system table, which here would be a table in the database `t`.
std::string HintAtSystemTables(const std::string& table) {
  return Format(" The table {0} has its system tables and branches as {0}$snapshots and {0}$branch_name.",
                table);
}

}  // namespace

AttachedCatalog::AttachedCatalog(CatalogAddress address, Hooks hooks, const Context& context, bool dry_run)
    : address_(std::move(address)),
      hooks_(std::move(hooks)),
      context_(context),
      dry_run_(dry_run),
      storage_(WithPvfs(OpenStorage(address_.connection, context), hooks_.resolve_pvfs)) {
  if (address_.warehouse.empty() && address_.address.empty()) return;
  OpenedCatalog opened =
      OpenCatalog(address_.address, address_.warehouse, address_.connection, storage_, context_);
  catalog_ = dry_run_ ? MakeDryRunCatalog(std::move(opened.catalog)) : std::move(opened.catalog);
  if (!name().empty()) catalog_ = WithName(std::move(catalog_), name());
  warehouse_ = opened.warehouse;
  remote_name_ = opened.name;
  identity_ = opened.identity;
}

const std::string& AttachedCatalog::warehouse() const {
  if (warehouse_.empty()) FailWithoutWarehouse();
  return warehouse_;
}

Catalog& AttachedCatalog::catalog() const {
  if (!catalog_) FailWithoutWarehouse();
  return *catalog_;
}

TableHost AttachedCatalog::host() const {
  return {catalog(),
          identity_,
          storage_,
          context_,
          dry_run_,
          [this](const TableDefinition& table) { return hooks_.services_for(*this, table); },
          hooks_.start_creating};
}

std::string AttachedCatalog::LocationOf(const Database& database) const {
  return database.location.empty() && has_warehouse() ? DatabaseLocation(warehouse_, database.name)
                                                      : database.location;
}

std::string AttachedCatalog::FullName(const std::string& database) const {
  return TableName{database, "", name()}.FullDatabase();
}

std::string AttachedCatalog::Place() const {
  if (!name().empty()) return "the catalog " + name();
  return has_warehouse() ? warehouse_ : "the catalog";
}

void AttachedCatalog::CheckDatabaseName(const std::string& database) const {
  for (const std::string_view level : Split(database, '.')) CheckName("database", level);
  if (!IsValidDatabaseName(database)) CheckName("database", database);
  if (!database.contains('.') || (catalog_ && catalog_->traits().nests_databases)) return;
  Fail(ErrorCode::kInvalidArgument,
       "There is no database {}: no catalog is attached as {}, and {} has no nested databases. For a system "
       "table or a branch, write table$snapshots or table$branch_name.",
       FullName(database), Split(database, '.')[0], Place());
}

Database AttachedCatalog::RequireDatabase(const std::string& name) const {
  CheckDatabaseName(name);
  if (std::optional<Database> database = catalog().FindDatabase(name)) return std::move(*database);
  const std::string outer = OuterDatabaseOf(name);
  const TableName as_table{outer.empty() ? std::string(kDefaultDatabase) : outer,
                           std::string(Split(name, '.').back())};
  std::string hint;
  if (catalog().FindTable(as_table)) {
    hint = HintAtSystemTables(FullName(name));
  } else if (!outer.empty() && this->name().empty()) {
    hint = Format(" If {} is another catalog, ATTACH it first.", Split(name, '.')[0]);
  }
  Fail(ErrorCode::kNotFound, "There is no database {} in {}.{} CREATE DATABASE makes one.{}", name, Place(),
       Suggest(name, catalog().ListDatabases()), hint);
}

std::vector<std::string> AttachedCatalog::ListViews(const std::string& database) const {
  const std::optional<Database> stored = catalog().FindDatabase(database);
  return stored ? FoldNames(catalog().views().List(stored->name)) : std::vector<std::string>();
}

std::optional<View> AttachedCatalog::FindView(const TableName& name) const {
  const std::optional<Database> database = catalog().FindDatabase(name.database);
  if (!database) return std::nullopt;
  ViewStore& views = catalog().views();
  std::optional<View> view = views.Find({database->name, name.table});
  // Hive and Glue fold names as lochan does. Elsewhere, another engine may have stored capitals.
  if (!view && !catalog().traits().is_read_by_hive) {
    if (const std::optional<std::string> spelled = FindSpelling(name.table, views.List(database->name)))
      view = views.Find({database->name, *spelled});
  }
  if (view) view->name.catalog = this->name();
  return view;
}

void AttachedCatalog::RefuseNameOfView(const TableName& name) const {
  if (FindView(name))
    Fail(ErrorCode::kAlreadyExists, "{} is the name of a view. Choose another, or DROP VIEW first.",
         name.ToString());
}

void AttachedCatalog::FailNoTable(const TableName& name) const {
  if (has_warehouse() && HoldsPlainPaimonTable(*storage_, warehouse_, name)) {
    Fail(ErrorCode::kNotFound,
         "The catalog has no table {}, but there is a Paimon table in {}. Pass --catalog filesystem, or "
         "register it with CREATE TABLE ... USING paimon LOCATION.",
         name.ToString(), PlainPaimonTable(warehouse_, name).location);
  }
  RequireDatabase(name.database);
  const std::vector<std::string> tables = catalog().ListTables(name.database);
  if (tables.empty() && name.catalog.empty() && catalog().ListDatabases().size() == 1) {
    Fail(ErrorCode::kNotFound, "There is no table {} in {}, nor any other. Check --warehouse and --catalog.",
         name.ToString(), Place());
  }
  Fail(ErrorCode::kNotFound, "There is no table {} in {}.{} SHOW TABLES lists them.", name.ToString(),
       Place(), Suggest(name.table, tables));
}

}  // namespace lochan

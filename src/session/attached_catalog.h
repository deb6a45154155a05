#pragma once

#include "catalog/catalog.h"
#include "storage/pvfs.h"

namespace lochan {

/// What `--catalog` and `--warehouse`, or an ATTACH, say.
struct CatalogAddress {
  std::string name;  ///< Empty for the default catalog.
  std::string address;
  std::string warehouse;
  Options connection;

  bool operator==(const CatalogAddress& other) const {
    return name == other.name && address == other.address && warehouse == other.warehouse &&
           connection.values() == other.connection.values();
  }
};

/// One of a session's catalogs, with its warehouse and the storage for its tables. The default one may lack
/// both catalog and warehouse.
class AttachedCatalog {
 public:
  /// What it needs of its session.
  struct Hooks {
    std::function<TableServices(const AttachedCatalog&, const TableDefinition&)> services_for;
    std::function<void(const std::string& location)> start_creating;
    std::function<TableFiles(const PvfsPath&)> resolve_pvfs;
  };

  /// Does no I/O.
  AttachedCatalog(CatalogAddress address, Hooks hooks, const Context& context, bool dry_run);

  const CatalogAddress& address() const { return address_; }
  const std::string& name() const { return address_.name; }
  /// The name under which a REST server knows the catalog, if the user gave one.
  const std::string& remote_name() const { return remote_name_; }
  const Context& context() const { return context_; }
  bool dry_run() const { return dry_run_; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }

  bool has_warehouse() const { return !warehouse_.empty(); }
  bool has_catalog() const { return catalog_ != nullptr; }
  /// These throw if there is no warehouse, or no catalog. Only SQL and filesystem catalogs need a warehouse.
  const std::string& warehouse() const;
  Catalog& catalog() const;

  /// What a TableKind needs in order to make, change or drop one of its tables.
  TableHost host() const;

  /// Where a database's tables go.
  std::string LocationOf(const Database& database) const;
  /// A database's name as statements spell it.
  std::string FullName(const std::string& database) const;
  /// Refuses a name that no database of this catalog can have.
  void CheckDatabaseName(const std::string& database) const;

  /// These take and give names as statements spell them. The list is sorted.
  std::vector<std::string> ListViews(const std::string& database) const;
  /// The view that it returns has its name as it is stored.
  std::optional<View> FindView(const TableName& name) const;
  /// Refuses a new table's name if a view has it.
  void RefuseNameOfView(const TableName& name) const;

  /// These throw kNotFound, with a suggestion.
  Database RequireDatabase(const std::string& name) const;
  [[noreturn]] void FailNoTable(const TableName& name) const;

 private:
  std::string Place() const;

  const CatalogAddress address_;
  const Hooks hooks_;
  const Context context_;
  const bool dry_run_;
  const std::shared_ptr<Storage> storage_;
  std::unique_ptr<Catalog> catalog_;
  std::string warehouse_;
  std::string remote_name_;
  std::string identity_;
};

}  // namespace lochan

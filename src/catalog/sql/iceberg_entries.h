#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/sql/catalog_tables.h"
#include "storage/storage.h"
#include "table/snapshot/metadata_pointer.h"
#include "table/table.h"

namespace lochan {

/// The Iceberg tables of a SQL catalog, in the two tables that Iceberg's JDBC catalog and pyiceberg's
/// SqlCatalog keep. A row has no more than a table's name and its current metadata file. Until CreateTables()
/// or another program has made those two, there are no entries. Names are taken as they are stored.
class IcebergEntries {
 public:
  /// `storage` may be null.
  IcebergEntries(CatalogTables& tables, std::string catalog_name, std::string warehouse,
                 std::shared_ptr<Storage> storage)
      : tables_(tables),
        catalog_name_(std::move(catalog_name)),
        warehouse_(std::move(warehouse)),
        storage_(std::move(storage)) {}

  std::vector<std::string> Namespaces();
  std::vector<std::string> TablesIn(const std::string& database);
  std::optional<TableDefinition> Find(const TableName& name);
  /// It must not outlive this object.
  std::shared_ptr<MetadataPointer> PointerOf(const TableName& name);

  /// Call it outside any transaction, which in MySQL it would end.
  void CreateTables();
  // The rest belongs in a transaction.
  void AddNamespace(const std::string& database);
  void DropNamespace(const std::string& database);
  /// False if the name is taken, by a view too.
  bool Insert(const TableName& name, const std::string& metadata_file);
  bool Rename(const TableName& from, const TableName& to);
  void Drop(const TableName& name);

 private:
  class Pointer;

  bool Exist();
  std::vector<SqlRow> Query(const std::string& sql, SqlRow parameters);
  std::int64_t Execute(const std::string& sql, const SqlRow& parameters);
  std::optional<std::string> ReadPointer(const TableName& name);
  std::string InThisWarehouse(const std::string& metadata_file) const;
  std::string_view only_tables();

  CatalogTables& tables_;
  const std::string catalog_name_;
  const std::string warehouse_;
  const std::shared_ptr<Storage> storage_;
  bool exist_ = false;
  bool has_types_ = false;  ///< Whether the column is there that tells views from tables.
};

}  // namespace lochan

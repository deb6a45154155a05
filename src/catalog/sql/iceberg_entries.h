#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/sql/catalog_tables.h"
#include "catalog/sql/iceberg_places.h"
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
        storage_(std::move(storage)),
        places_(tables, catalog_name_) {}

  IcebergPlaces& places() { return places_; }

  enum class Type : std::uint8_t { kTable, kView };
  struct Entry {
    Type type = Type::kTable;
    std::string metadata_file;
  };

  std::vector<std::string> Namespaces();
  /// Without the one by which the namespace exists.
  Options::Map PropertiesOf(const std::string& database);
  std::vector<std::string> NamesIn(const std::string& database, Type type);
  std::optional<Entry> Read(const TableName& name);
  std::vector<TableDefinition> AllTables();
  std::optional<TableDefinition> Find(const TableName& name);
  /// It must not outlive this object.
  std::shared_ptr<MetadataPointer> PointerOf(const TableName& name);

  /// Call it outside any transaction, which in MySQL it would end.
  void CreateTables();
  // The rest belongs in a transaction.
  void AddNamespace(const std::string& database);
  void DropNamespace(const std::string& database);
  /// Removes the property if there is no `value`.
  void SetProperty(const std::string& database, const std::string& key,
                   const std::optional<std::string>& value);
  /// False if the name is taken, by a table or a view.
  bool Insert(const TableName& name, const std::string& metadata_file, Type type = Type::kTable);
  /// False if the entry no longer names `expected`.
  bool Swap(const TableName& name, const std::string& expected, const std::string& next);
  bool Rename(const TableName& from, const TableName& to);
  void Drop(const TableName& name);

 private:
  class Pointer;

  bool Exist();
  std::vector<SqlRow> Query(const std::string& sql, SqlRow parameters);
  std::int64_t Execute(const std::string& sql, const SqlRow& parameters);
  TableDefinition DefinitionOf(const TableName& name, const std::string& metadata_file) const;
  std::string InThisWarehouse(const std::string& metadata_file) const;
  /// The column that says whether a row is a view, or a stand-in for it.
  std::string_view type_column();

  CatalogTables& tables_;
  const std::string catalog_name_;
  const std::string warehouse_;
  const std::shared_ptr<Storage> storage_;
  IcebergPlaces places_;
  bool exist_ = false;
  bool has_types_ = false;  ///< Whether the column is there that tells views from tables.
};

}  // namespace lochan

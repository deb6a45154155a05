#pragma once

#include "catalog/sql/catalog_tables.h"
#include "table/table.h"

namespace lochan {

/// The directories that Iceberg tables and views use or have used, as far as the server was told of them.
/// Iceberg's own rows show only where the current metadata file is. Until CreateTable(), there are none.
class IcebergPlaces {
 public:
  IcebergPlaces(CatalogTables& tables, std::string catalog_name)
      : tables_(tables), catalog_name_(std::move(catalog_name)) {}

  /// Those with a directory in, at or above `path`. Another program may have dropped them.
  std::vector<TableName> UsersOf(const std::string& path);

  /// Call it outside any transaction, which in MySQL it would end.
  void CreateTable();
  // The rest belongs in a transaction.
  void Add(const TableName& name, const std::string& path);
  void Rename(const TableName& from, const TableName& to);
  void Forget(const TableName& name);

 private:
  void IfCreated(const std::function<void(SqlDatabase&)>& body);

  CatalogTables& tables_;
  const std::string catalog_name_;
  bool is_created_ = false;
};

}  // namespace lochan

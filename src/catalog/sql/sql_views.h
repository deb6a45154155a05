#pragma once

#include "catalog/sql/iceberg_entries.h"
#include "catalog/view_files.h"

namespace lochan {

/// The views of a SQL catalog: files in the warehouse, and the Iceberg views that other engines have put in
/// the catalog. It must not outlive `tables` and `iceberg`.
class SqlViews final : public ViewFiles {
 public:
  SqlViews(CatalogTables& tables, IcebergEntries& iceberg, std::string warehouse,
           const std::shared_ptr<Storage>& storage)
      : ViewFiles(std::move(warehouse), storage),
        tables_(tables),
        iceberg_(iceberg),
        metadata_storage_(storage) {}

  std::vector<std::string> List(const std::string& database) override;
  std::optional<View> Find(const TableName& name) override;
  void Replace(const View& view) override;
  void Drop(const TableName& name) override;

 private:
  std::optional<std::string> MetadataFileOf(const TableName& name);
  void DropIcebergView(const TableName& name);

  CatalogTables& tables_;
  IcebergEntries& iceberg_;
  const std::shared_ptr<Storage> metadata_storage_;
};

}  // namespace lochan

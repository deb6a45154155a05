#pragma once

#include "table/iceberg/iceberg_table.h"
#include "table/kind.h"

/// The ways in which a catalog gets an Iceberg table. Each is as its namesake in TableKind.
namespace lochan::iceberg {

TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options);
Result Create(const TableHost& host, const NewTable& request, Options options);
Result TakeOver(const TableHost& host, TableDefinition table, const std::string& metadata_file,
                const std::optional<TableDefinition>& before);
Result Migrate(const TableHost& host, const WritableTable& source, const Properties& properties);

/// The last step of Create(), where the catalog is a MetadataService.
Result CreateThroughService(const TableHost& host, TableDefinition table,
                            const std::optional<QueryRows>& query);

/// Whether the directory holds the metadata of an Iceberg table.
bool HoldsMetadata(Storage& storage, const std::string& location);

/// Stands in for the catalog's pointer while a table's first metadata is written.
class FirstPointer final : public MetadataPointer {
 public:
  std::optional<std::string> Read() override { return file_; }
  bool Swap(const std::string& /*expected*/, const std::string& next,
            const TableSchema& /*schema*/) override {
    file_ = next;
    return true;
  }

 private:
  std::string file_;
};

/// A table with its definition's schema and no metadata file yet. Its first commit writes one.
std::shared_ptr<const IcebergTable> OpenUnstored(TableDefinition table, const std::string& uuid,
                                                 TableServices services);
/// What a catalog keeps of an owned table: no options but its type, and columns only if it shows them to
/// other engines.
TableDefinition EntryOf(const TableHost& host, const IcebergTable& table, std::string metadata_file);
/// Refuses a catalog that cannot own an Iceberg table.
void RequireOwningCatalog(const TableHost& host);

}  // namespace lochan::iceberg

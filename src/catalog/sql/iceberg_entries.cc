#include "catalog/sql/iceberg_entries.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "storage/path.h"
#include "table/kinds.h"

namespace lochan {
namespace {

constexpr std::string_view kOfName = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?";

// A file on a store that lochan lacks is refused only when its table is opened.
std::string PathIfReachable(const std::string& file) {
  try {
    return NormalizeLocation(file);
  } catch (const Error&) {
    return file;
  }
}

// Whether a directory is where lochan puts the tables of some warehouse: `<warehouse>/<database>.db/<table>`.
bool IsInDatabaseDirectory(std::string_view directory) { return ParentOf(directory).ends_with(".db"); }

}  // namespace

class IcebergEntries::Pointer final : public MetadataPointer {
 public:
  Pointer(IcebergEntries& entries, TableName name) : entries_(entries), name_(std::move(name)) {}

  std::optional<std::string> Read() override {
    return entries_.ReadPointer(name_).transform(
        std::bind_front(&IcebergEntries::InThisWarehouse, &entries_));
  }

  // In a transaction, since a lone statement is repeated after a lost reply, and would then report a lost
  // race.
  bool Swap(const std::string& expected, const std::string& next, const TableSchema& /*schema*/) override {
    bool is_swapped = false;
    entries_.tables_.Use([&](SqlDatabase& database) {
      database.Transaction([&] {
        is_swapped = database.Execute(
                         Format("UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location "
                                "= ?{} AND metadata_location = ?",
                                kOfName),
                         {next, expected, entries_.catalog_name_, name_.database, name_.table, expected}) > 0;
      });
    });
    return is_swapped;
  }

 private:
  IcebergEntries& entries_;
  const TableName name_;
};

bool IcebergEntries::Exist() {
  if (exist_) return true;
  tables_.Use([&](SqlDatabase& database) {
    const std::vector<std::string> columns = database.ColumnsOf("iceberg_tables");
    has_types_ = std::ranges::contains(columns, "iceberg_type", Lower);
    exist_ = !columns.empty() && database.HasTable("iceberg_namespace_properties");
  });
  return exist_;
}

std::string_view IcebergEntries::only_tables() {
  return Exist() && has_types_ ? " AND (iceberg_type IS NULL OR iceberg_type = 'TABLE')" : "";
}

std::vector<SqlRow> IcebergEntries::Query(const std::string& sql, SqlRow parameters) {
  std::vector<SqlRow> rows;
  parameters.insert(parameters.begin(), catalog_name_);
  if (Exist()) tables_.Use([&](SqlDatabase& database) { rows = database.Query(sql, parameters); });
  return rows;
}

std::int64_t IcebergEntries::Execute(const std::string& sql, const SqlRow& parameters) {
  std::int64_t changed = 0;
  if (Exist()) tables_.Use([&](SqlDatabase& database) { changed = database.Execute(sql, parameters); });
  return changed;
}

// For Iceberg, a namespace exists if it has a property or a table. Nested ones have no name here.
std::vector<std::string> IcebergEntries::Namespaces() {
  std::vector<std::string> names;
  for (const SqlRow& row :
       Query("SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ? UNION "
             "SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?",
             {catalog_name_})) {
    if (IsValidName(row[0].text())) names.push_back(row[0].text());
  }
  return names;
}

std::vector<std::string> IcebergEntries::TablesIn(const std::string& database) {
  std::vector<std::string> names;
  for (const SqlRow& row :
       Query(Format("SELECT table_namespace, table_name FROM iceberg_tables WHERE catalog_name = ? AND "
                    "table_namespace = ?{}",
                    only_tables()),
             {database})) {
    if (row[0].text() == database) names.push_back(row[1].text());
  }
  return names;
}

std::optional<std::string> IcebergEntries::ReadPointer(const TableName& name) {
  for (const SqlRow& row :
       Query(Format("SELECT table_namespace, table_name, metadata_location FROM iceberg_tables{}{}", kOfName,
                    only_tables()),
             {name.database, name.table})) {
    if (row[0].text() == name.database && row[1].text() == name.table && !row[2].text().empty())
      return row[2].text();
  }
  return std::nullopt;
}

// A warehouse may have been copied or moved together with its catalog, whose rows then name the original's
// files. Those must not be changed through the copy, so this gives the copy's own file.
std::string IcebergEntries::InThisWarehouse(const std::string& metadata_file) const {
  const std::string path = PathIfReachable(metadata_file);
  const std::string_view directory = ParentOf(ParentOf(path));
  if (!storage_ || IsWithin(path, warehouse_) || !IsInDatabaseDirectory(directory)) return metadata_file;
  const std::string copy = warehouse_ + path.substr(ParentOf(ParentOf(directory)).size());
  return storage_->Stat(copy) ? copy : metadata_file;
}

std::optional<TableDefinition> IcebergEntries::Find(const TableName& name) {
  const std::optional<std::string> file = Pointer(*this, name).Read();
  if (!file) return std::nullopt;
  // A table that keeps its metadata elsewhere learns its location when it is opened.
  const std::string path = PathIfReachable(*file);
  std::string_view directory = ParentOf(path);
  const bool is_usual = FileNameOf(directory) == "metadata" || FileNameOf(directory) == "_iceberg";
  if (is_usual) directory = ParentOf(directory);

  TableDefinition table = TableAt(*FindKind("iceberg"), name, std::string(directory));
  table.id = table.location;
  table.external =
      !is_usual || !IsInDatabaseDirectory(directory) || ParentOf(ParentOf(directory)) != warehouse_;
  table.is_owned = true;
  table.metadata_file = *file;
  return table;
}

std::shared_ptr<MetadataPointer> IcebergEntries::PointerOf(const TableName& name) {
  return std::make_shared<Pointer>(*this, name);
}

void IcebergEntries::CreateTables() {
  if (Exist()) return;
  tables_.Use([&](SqlDatabase& database) {
    const auto create = [&](const std::string& table, std::string_view columns) {
      CreateUnlessRaced(database,
                        Format("CREATE TABLE IF NOT EXISTS {} (catalog_name VARCHAR(255) NOT NULL, {}) {}",
                               table, columns, database.dialect().table_options),
                        [&] { return database.HasTable(table); });
    };
    create("iceberg_tables",
           "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, metadata_location "
           "VARCHAR(1000), "
           "previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5), PRIMARY KEY (catalog_name, "
           "table_namespace, table_name)");
    create(
        "iceberg_namespace_properties",
        "namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000), "
        "PRIMARY KEY (catalog_name, namespace, property_key)");
  });
}

void IcebergEntries::AddNamespace(const std::string& database) {
  if (!Exist()) return;
  tables_.Use([&](SqlDatabase& connection) {
    InsertUnlessPresent(connection, "iceberg_namespace_properties",
                        "catalog_name, namespace, property_key, property_value", "?, ?, 'exists', 'true'",
                        {catalog_name_, database});
  });
}

void IcebergEntries::DropNamespace(const std::string& database) {
  Execute("DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
          {catalog_name_, database});
}

bool IcebergEntries::Insert(const TableName& name, const std::string& metadata_file) {
  AddNamespace(name.database);
  bool is_inserted = false;
  tables_.Use([&](SqlDatabase& database) {
    is_inserted = InsertUnlessPresent(database, "iceberg_tables",
                                      Format("catalog_name, table_namespace, table_name, metadata_location{}",
                                             has_types_ ? ", iceberg_type" : ""),
                                      has_types_ ? "?, ?, ?, ?, 'TABLE'" : "?, ?, ?, ?",
                                      {catalog_name_, name.database, name.table, metadata_file});
  });
  return is_inserted;
}

bool IcebergEntries::Rename(const TableName& from, const TableName& to) {
  if (!Query(Format("SELECT table_name FROM iceberg_tables{}", kOfName), {to.database, to.table}).empty())
    return false;
  AddNamespace(to.database);
  return Execute(Format("UPDATE iceberg_tables SET table_namespace = ?, table_name = ?{}", kOfName),
                 {to.database, to.table, catalog_name_, from.database, from.table}) > 0;
}

void IcebergEntries::Drop(const TableName& name) {
  Execute(Format("DELETE FROM iceberg_tables{}", kOfName), {catalog_name_, name.database, name.table});
}

}  // namespace lochan

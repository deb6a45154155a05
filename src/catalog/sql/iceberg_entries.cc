#include "catalog/sql/iceberg_entries.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/stored_names.h"
#include "storage/path.h"
#include "table/kinds.h"

namespace lochan {
namespace {

constexpr std::string_view kOfName = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?";

constexpr std::string_view kExists = "exists";

IcebergEntries::Type TypeNamed(const SqlValue& type) {
  return type.text() == "VIEW" ? IcebergEntries::Type::kView : IcebergEntries::Type::kTable;
}

// Whether a directory is where lochan puts the tables of some warehouse: `<warehouse>/<database>.db/<table>`.
bool IsInDatabaseDirectory(std::string_view directory) { return ParentOf(directory).ends_with(".db"); }

}  // namespace

class IcebergEntries::Pointer final : public MetadataPointer {
 public:
  Pointer(IcebergEntries& entries, TableName name) : entries_(entries), name_(std::move(name)) {}

  std::optional<std::string> Read() override {
    const std::optional<Entry> entry = entries_.Read(name_);
    if (!entry || entry->type != Type::kTable) return std::nullopt;
    return entries_.InThisWarehouse(entry->metadata_file);
  }

  // In a transaction, since a lone statement is repeated after a lost reply, and would then report a lost
  // race.
  bool Swap(const std::string& expected, const std::string& next, const TableSchema& /*schema*/) override {
    bool is_swapped = false;
    entries_.tables_.Use([&](SqlDatabase& database) {
      database.Transaction([&] { is_swapped = entries_.Swap(name_, expected, next); });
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

std::string_view IcebergEntries::type_column() { return Exist() && has_types_ ? "iceberg_type" : "''"; }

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

// For Iceberg, a namespace exists if it has a property or a table. It joins nested levels with dots.
std::vector<std::string> IcebergEntries::Namespaces() {
  std::vector<std::string> names;
  for (const SqlRow& row :
       Query("SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ? UNION "
             "SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?",
             {catalog_name_})) {
    if (IsValidDatabaseName(row[0].text())) names.push_back(row[0].text());
  }
  return names;
}

Options::Map IcebergEntries::PropertiesOf(const std::string& database) {
  Options::Map properties;
  for (const SqlRow& row : Query("SELECT namespace, property_key, property_value FROM "
                                 "iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
                                 {database})) {
    if (row[0].text() == database && row[1].text() != kExists)
      properties.emplace(row[1].text(), row[2].text());
  }
  return properties;
}

std::vector<std::string> IcebergEntries::NamesIn(const std::string& database, Type type) {
  std::vector<std::string> names;
  const std::string only_views = type == Type::kView ? Format(" AND {} = 'VIEW'", type_column()) : "";
  for (const SqlRow& row :
       Query(Format("SELECT table_namespace, table_name, {} FROM iceberg_tables WHERE catalog_name = ? AND "
                    "table_namespace = ?{}",
                    type_column(), only_views),
             {database})) {
    if (row[0].text() == database && TypeNamed(row[2]) == type) names.push_back(row[1].text());
  }
  return names;
}

std::optional<IcebergEntries::Entry> IcebergEntries::Read(const TableName& name) {
  for (const SqlRow& row :
       Query(Format("SELECT table_namespace, table_name, metadata_location, {} FROM iceberg_tables{}",
                    type_column(), kOfName),
             {name.database, name.table})) {
    if (row[0].text() == name.database && row[1].text() == name.table && !row[2].text().empty())
      return Entry{TypeNamed(row[3]), row[2].text()};
  }
  return std::nullopt;
}

std::vector<TableDefinition> IcebergEntries::AllTables() {
  std::vector<TableDefinition> tables;
  for (const SqlRow& row : Query(Format("SELECT table_namespace, table_name, metadata_location, {} FROM "
                                        "iceberg_tables WHERE catalog_name = ?",
                                        type_column()),
                                 {})) {
    if (TypeNamed(row[3]) == Type::kTable && !row[2].text().empty() && IsValidDatabaseName(row[0].text()))
      tables.push_back(DefinitionOf({row[0].text(), row[1].text()}, InThisWarehouse(row[2].text())));
  }
  return tables;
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
  return Pointer(*this, name).Read().transform([&](const std::string& file) {
    return DefinitionOf(name, file);
  });
}

TableDefinition IcebergEntries::DefinitionOf(const TableName& name, const std::string& metadata_file) const {
  // A table that keeps its metadata elsewhere learns its location when it is opened.
  const std::string path = PathIfReachable(metadata_file);
  std::string_view directory = ParentOf(path);
  const bool is_usual = FileNameOf(directory) == "metadata" || FileNameOf(directory) == "_iceberg";
  if (is_usual) directory = ParentOf(directory);

  TableDefinition table = TableAt(*FindKind("iceberg"), name, std::string(directory));
  table.id = table.location;
  table.external =
      !is_usual || !IsInDatabaseDirectory(directory) || ParentOf(ParentOf(directory)) != warehouse_;
  table.is_owned = true;
  table.metadata_file = metadata_file;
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

void IcebergEntries::SetProperty(const std::string& database, const std::string& key,
                                 const std::optional<std::string>& value) {
  if (key == kExists)
    Fail(ErrorCode::kInvalidArgument, "The property '{}' is the catalog's own. Choose another key.", kExists);
  AddNamespace(database);
  Execute(
      "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ? AND property_key = "
      "?",
      {catalog_name_, database, key});
  if (!value) return;
  Execute(
      "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
      "VALUES (?, ?, ?, ?)",
      {catalog_name_, database, key, *value});
}

bool IcebergEntries::Swap(const TableName& name, const std::string& expected, const std::string& next) {
  return Execute(
             Format("UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?{} AND "
                    "metadata_location = ?",
                    kOfName),
             {next, expected, catalog_name_, name.database, name.table, expected}) > 0;
}

bool IcebergEntries::Insert(const TableName& name, const std::string& metadata_file, Type type) {
  if (type == Type::kView && type_column() == "''") {
    Fail(ErrorCode::kUnsupported,
         "The catalog's database has the layout from before Iceberg had views. Run ALTER TABLE "
         "iceberg_tables ADD "
         "COLUMN iceberg_type VARCHAR(5) in it, and start the server again.");
  }
  AddNamespace(name.database);
  bool is_inserted = false;
  tables_.Use([&](SqlDatabase& database) {
    is_inserted = InsertUnlessPresent(
        database, "iceberg_tables",
        Format("catalog_name, table_namespace, table_name, metadata_location{}",
               has_types_ ? ", iceberg_type" : ""),
        has_types_ ? Format("?, ?, ?, ?, '{}'", type == Type::kView ? "VIEW" : "TABLE") : "?, ?, ?, ?",
        {catalog_name_, name.database, name.table, metadata_file});
  });
  if (is_inserted) places_.Forget(name);  // Those of a namesake that another program has dropped.
  return is_inserted;
}

bool IcebergEntries::Rename(const TableName& from, const TableName& to) {
  if (!Query(Format("SELECT table_name FROM iceberg_tables{}", kOfName), {to.database, to.table}).empty())
    return false;
  AddNamespace(to.database);
  places_.Rename(from, to);
  return Execute(Format("UPDATE iceberg_tables SET table_namespace = ?, table_name = ?{}", kOfName),
                 {to.database, to.table, catalog_name_, from.database, from.table}) > 0;
}

void IcebergEntries::Drop(const TableName& name) {
  places_.Forget(name);
  Execute(Format("DELETE FROM iceberg_tables{}", kOfName), {catalog_name_, name.database, name.table});
}

}  // namespace lochan

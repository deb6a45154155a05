#include "catalog/sql/iceberg_places.h"

#include "base/format.h"
#include "storage/path.h"

namespace lochan {
namespace {

const std::string kPlacesTable = "lochan_iceberg_places";
const std::string kOfUser = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?";

}  // namespace

void IcebergPlaces::IfCreated(const std::function<void(SqlDatabase&)>& body) {
  tables_.Use([&](SqlDatabase& database) {
    is_created_ = is_created_ || database.HasTable(kPlacesTable);
    if (is_created_) body(database);
  });
}

std::vector<TableName> IcebergPlaces::UsersOf(const std::string& path) {
  std::vector<TableName> users;
  IfCreated([&](SqlDatabase& database) {
    for (const SqlRow& row : database.Query(
             Format("SELECT table_namespace, table_name, place FROM {} WHERE catalog_name = ?", kPlacesTable),
             {catalog_name_})) {
      const std::string place = row[2].text();
      if (IsWithin(path, place) || IsWithin(place, path)) users.push_back({row[0].text(), row[1].text()});
    }
  });
  return users;
}

void IcebergPlaces::CreateTable() {
  if (is_created_) return;
  tables_.Use([&](SqlDatabase& database) {
    CreateUnlessRaced(
        database,
        Format(
            "CREATE TABLE IF NOT EXISTS {} (catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) "
            "NOT NULL, table_name VARCHAR(255) NOT NULL, place {} NOT NULL) {}",
            kPlacesTable, database.dialect().long_text, database.dialect().table_options),
        [&] { return database.HasTable(kPlacesTable); });
  });
  is_created_ = true;
}

void IcebergPlaces::Add(const TableName& name, const std::string& path) {
  IfCreated([&](SqlDatabase& database) {
    const SqlRow row = {catalog_name_, name.database, name.table, path};
    database.Execute(Format("DELETE FROM {}{} AND place = ?", kPlacesTable, kOfUser), row);
    database.Execute(Format("INSERT INTO {} VALUES (?, ?, ?, ?)", kPlacesTable), row);
  });
}

void IcebergPlaces::Rename(const TableName& from, const TableName& to) {
  Forget(to);
  IfCreated([&](SqlDatabase& database) {
    database.Execute(Format("UPDATE {} SET table_namespace = ?, table_name = ?{}", kPlacesTable, kOfUser),
                     {to.database, to.table, catalog_name_, from.database, from.table});
  });
}

void IcebergPlaces::Forget(const TableName& name) {
  IfCreated([&](SqlDatabase& database) {
    database.Execute(Format("DELETE FROM {}{}", kPlacesTable, kOfUser),
                     {catalog_name_, name.database, name.table});
  });
}

}  // namespace lochan

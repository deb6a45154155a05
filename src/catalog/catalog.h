#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/view.h"
#include "table/lifecycle/table_host.h"
#include "table/services.h"

namespace lochan {

inline constexpr std::string_view kDefaultDatabase = "default";

struct Database {
  std::string name;
  std::string comment;
  /// The directory for its tables. Empty for Paimon's default location in the warehouse.
  std::string location;
};

/// Keeps the names and definitions of databases and tables; never their data. Use it from one thread at a
/// time. The database `default` always exists. Names have passed CheckName(). Lists are sorted.
///
/// A name that another engine stored with capitals is listed and found in lower case, unless that would make
/// two names one. A database or table that is returned has its name as it is stored.
class Catalog : public TableEntries {
 public:
  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::optional<Database> FindDatabase(const std::string& name) = 0;
  /// False if it exists.
  virtual bool CreateDatabase(const Database& database) = 0;
  /// Its tables must have been dropped.
  virtual void DropDatabase(const std::string& name) = 0;

  virtual std::vector<std::string> ListTables(const std::string& database) = 0;
  /// Views and tables share their names.
  virtual ViewStore& views() = 0;
  /// The default implementation looks the tables up one by one.
  std::vector<TableDefinition> AllTables() override;

  /// The services that the catalog provides for a table, such as locks and a partition registry. The table
  /// need not have been created yet, and nothing of it is read.
  virtual CatalogServices ServicesFor(const TableDefinition& /*table*/) { return {}; }
};

/// Refuses a name that could not be a directory's, or could be mistaken for another. `what` is "database" or
/// "table".
void CheckName(std::string_view what, std::string_view name);
bool IsValidName(std::string_view name);
/// Whether each level of a database's name is valid.
bool IsValidDatabaseName(std::string_view name);
/// `a.b` for `a.b.c`. Empty unless the database is nested.
std::string OuterDatabaseOf(std::string_view name);

}  // namespace lochan

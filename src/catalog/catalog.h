#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/lifecycle/table_host.h"
#include "table/services.h"

namespace lochan {

inline constexpr std::string_view kDefaultDatabase = "default";

struct Database {
  std::string name;
  std::string comment;
  /// Where its tables go. Empty if that is where Paimon puts them in the warehouse.
  std::string location;
};

/// Keeps the names and definitions of databases and tables; never their data. Use it from one thread at a
/// time. The database `default` always exists. Names have passed CheckName(). Lists are sorted.
///
/// A name that another engine stored with capitals is listed and found in lower case, unless that would make
/// two names one. What is found carries the stored spelling.
class Catalog : public TableEntries {
 public:
  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::optional<Database> FindDatabase(const std::string& name) = 0;
  /// False if it exists.
  virtual bool CreateDatabase(const Database& database) = 0;
  /// Its tables must have been dropped.
  virtual void DropDatabase(const std::string& name) = 0;

  virtual std::vector<std::string> ListTables(const std::string& database) = 0;
  /// By default, it finds each in turn.
  std::vector<TableDefinition> AllTables() override;

  /// All that the catalog supplies to a table, which need not have been created yet. It reads nothing of the
  /// table.
  virtual CatalogServices ServicesFor(const TableDefinition& /*table*/) { return {}; }
};

/// Refuses a name that could not be a directory's, or could be mistaken for another. `what` is "database" or
/// "table".
void CheckName(std::string_view what, std::string_view name);
bool IsValidName(std::string_view name);

}  // namespace lochan

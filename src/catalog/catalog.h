#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lochan/lock.h"
#include "table/partition_registry.h"
#include "table/table.h"

namespace lochan {

inline constexpr std::string_view kDefaultDatabase = "default";

struct Database {
  std::string name;
  std::string comment;
};

/// Keeps the names and definitions of databases and tables; never their data. Use it from one thread at a
/// time. The database `default` always exists. Names have passed CheckName(). Lists are sorted.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::optional<Database> FindDatabase(const std::string& name) = 0;
  /// False if it exists.
  virtual bool CreateDatabase(const Database& database) = 0;
  /// Its tables must have been dropped.
  virtual void DropDatabase(const std::string& name) = 0;

  virtual std::vector<std::string> ListTables(const std::string& database) = 0;
  virtual std::optional<TableDefinition> FindTable(const TableName& name) = 0;
  /// False if the name is taken. Of several callers at once, one wins.
  virtual bool CreateTable(const TableDefinition& table) = 0;
  /// Changes a table's name, its schema or both. False, with nothing changed, if `before` is no longer what
  /// is stored or the new name is taken.
  virtual bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) = 0;
  /// Forgets its partitions too.
  virtual void DropTable(const TableDefinition& table) = 0;

  /// Null if this catalog cannot manage partitions. Does no I/O, and must not outlive the catalog.
  virtual std::shared_ptr<PartitionRegistry> RegistryOf(const TableDefinition& table) = 0;

  /// The lock that commits and schema changes take. Does no I/O, and must not outlive the catalog.
  virtual std::unique_ptr<Lock> CreateLock(const LockTarget& /*target*/) { return Lock::Empty(); }
};

/// Refuses a name that could not be a directory's, or could be mistaken for another. `what` is "database" or
/// "table".
void CheckName(std::string_view what, std::string_view name);

/// Where Paimon puts a database's tables.
std::string DatabaseLocation(std::string_view warehouse, std::string_view database);

}  // namespace lochan

#pragma once

#include "catalog/sql/sql_database.h"

#include <mutex>

namespace lochan {

/// A SQL catalog's tables: Paimon's for the names, and lochan's beside them. Missing tables are created at
/// the first write, and until then a query of them returns no rows. Tables of a newer version are refused.
/// Thread-safe, as a query can scan several system tables at once.
class CatalogTables {
 public:
  explicit CatalogTables(std::unique_ptr<SqlDatabase> database) : database_(std::move(database)) {}

  /// Runs `sql`; or, in a database that has only Paimon's tables, `paimon_sql` if there is one.
  std::vector<SqlRow> Query(const std::string& sql, const SqlRow& parameters,
                            const std::string& paimon_sql = "", const SqlRow& paimon_parameters = {});

  /// Runs `body` in one transaction, as SqlDatabase::Transaction() does. A call within it joins that.
  void Write(const std::function<void(SqlDatabase&)>& body);

  /// Runs `body` on the connection, outside any transaction of its own, and creates nothing.
  void Use(const std::function<void(SqlDatabase&)>& body) {
    const std::scoped_lock lock(mutex_);
    body(*database_);
  }

 private:
  bool Exist();
  void Create();

  std::unique_ptr<SqlDatabase> database_;
  std::recursive_mutex mutex_;
  bool exist_ = false;
  bool is_writing_ = false;
};

}  // namespace lochan

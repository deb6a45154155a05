#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/tasks/context.h"

namespace lochan {

/// A value in or out of a catalog database.
struct SqlValue : std::variant<std::monostate, std::int64_t, std::string> {
  using variant::variant;
  explicit(false) SqlValue(const std::optional<std::int64_t>& number) {
    if (number) emplace<std::int64_t>(*number);
  }

  /// Empty for null.
  std::string text() const { return index() == 2 ? std::get<std::string>(*this) : ""; }
  std::optional<std::int64_t> number() const {
    return index() == 1 ? std::optional(std::get<std::int64_t>(*this)) : std::nullopt;
  }
};

using SqlRow = std::vector<SqlValue>;

/// The pieces of SQL that differ between databases.
struct SqlDialect {
  /// Follows the columns in CREATE TABLE.
  std::string_view table_options;
  std::string_view long_text;
  /// Types that store and compare exact bytes: one for a key of up to 600 bytes, and one for a value.
  std::string_view exact_key;
  std::string_view exact_text;
  bool transactional_ddl = true;
  /// A query that takes a table's name, and returns the names of its columns.
  std::string_view select_columns;
  /// Makes an INSERT change no row if its key is taken. `{0}` stands for any column.
  std::string_view unless_present;

  std::string_view timestamp;
  std::string_view now;
  /// The seconds since `acquired_at`, as Java's lock counts them.
  std::string_view lease_age;
  /// The function that rounds `lease_age` down to an integer. Empty if none is needed.
  std::string_view whole;
  std::string_view greatest;
};

/// A connection to the database behind a SQL catalog, made at its first use. Use it from one thread at a
/// time. Values are only ever bound to `?` parameters.
///
/// A connection that drops is opened again, and the call repeated. So a statement outside a transaction must
/// be safe to run twice.
class SqlDatabase {
 public:
  virtual ~SqlDatabase() = default;

  /// Where it is, for messages.
  virtual std::string Describe() const = 0;
  virtual const SqlDialect& dialect() const = 0;

  /// None if there is no such table, or the database has yet to be made. Asking creates nothing.
  virtual std::vector<std::string> ColumnsOf(const std::string& table);
  bool HasTable(const std::string& name) { return !ColumnsOf(name).empty(); }

  virtual std::vector<SqlRow> Query(const std::string& sql, const SqlRow& parameters) = 0;
  /// Returns how many rows it changed. MySQL does not count a row whose values stay the same.
  virtual std::int64_t Execute(const std::string& sql, const SqlRow& parameters) = 0;

  /// Runs `body` with lochan's other transactions shut out. Commits if it returns, and rolls back if it
  /// throws. After a rollback it may run `body` again. Throws kCommitUnknown if the reply to the commit was
  /// lost.
  virtual void Transaction(const std::function<void()>& body) = 0;
};

/// What a connection is for. Leases may be lost in a crash, so their writes need not wait for the disk.
enum class SqlUse : std::uint8_t {
  kCatalog,
  kLeases,
  kFastLeases,  ///< As kLeases, and a SQLite file may be turned to write-ahead logging for that.
};

/// Makes connections to one database. Thread-safe, and does no I/O.
using SqlConnector = std::function<std::unique_ptr<SqlDatabase>(SqlUse)>;

SqlConnector SqliteConnector(std::string path, const Context& context);
/// These two refuse a bad URL, without repeating it.
SqlConnector PostgresqlConnector(std::string_view url, const Context& context);
SqlConnector MysqlConnector(std::string_view url, const Context& context);

/// Runs `INSERT INTO table (columns)` with one row, unless its key is taken. Returns whether it inserted.
/// `values` is SQL.
bool InsertUnlessPresent(SqlDatabase& database, std::string_view table, std::string_view columns,
                         std::string_view values, const SqlRow& parameters);

/// Runs a statement that creates something, unless `exists` says that it is there. Other programs do not take
/// lochan's lock, so a failure is ignored if `exists` then says that one of them has created it.
void CreateUnlessRaced(SqlDatabase& database, const std::string& sql, const std::function<bool()>& exists);

}  // namespace lochan

#include <sqlite3.h>

#include <map>

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "catalog/sql/sql_database.h"
#include "storage/local/local_storage.h"

namespace lochan {
namespace {

constexpr int kSqliteBusySeconds = 60;
constexpr std::size_t kMaxSqliteStatements = 64;

constexpr SqlDialect kSqliteDialect{.long_text = "TEXT",
                                    .exact_key = "TEXT",
                                    .exact_text = "TEXT",
                                    .select_columns = "SELECT name FROM pragma_table_info(?)",
                                    .unless_present = "ON CONFLICT DO NOTHING",
                                    .timestamp = "TIMESTAMP",
                                    .now = "CURRENT_TIMESTAMP",
                                    .lease_age = "(strftime('%s', 'now') - strftime('%s', acquired_at))",
                                    .greatest = "MAX"};

class SqliteDatabase final : public SqlDatabase {
 public:
  SqliteDatabase(std::string path, SqlUse use, const Context& context)
      : path_(std::move(path)), context_(context.IgnoringFirstCancel()), use_(use) {}

  std::string Describe() const override { return path_; }
  const SqlDialect& dialect() const override { return kSqliteDialect; }

  std::vector<std::string> ColumnsOf(const std::string& table) override {
    if (!connection_ && !MakeLocalStorage()->Stat(path_)) return {};
    return SqlDatabase::ColumnsOf(table);
  }

  std::vector<SqlRow> Query(const std::string& sql, const SqlRow& parameters) override {
    sqlite3_stmt* statement = Prepare(sql);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset(statement, sqlite3_reset);
    for (int i = 0; i < std::ssize(parameters); ++i) Check(Bind(statement, i + 1, parameters[i]));
    std::vector<SqlRow> rows;
    int result = sqlite3_step(statement);
    for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
      SqlRow& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i) row.push_back(Column(statement, i));
    }
    if (result != SQLITE_DONE) Check(result);
    return rows;
  }

  std::int64_t Execute(const std::string& sql, const SqlRow& parameters) override {
    MakeDirectory();
    if (use_ != SqlUse::kCatalog && !tuned_ &&
        (!connection_ || sqlite3_get_autocommit(connection_.get()) != 0))
      TuneForLeases();
    Query(sql, parameters);
    return sqlite3_changes64(connection_.get());
  }

  void Transaction(const std::function<void()>& body) override {
    MakeDirectory();
    Query("BEGIN IMMEDIATE", {});
    try {
      body();
      Query("COMMIT", {});
    } catch (const std::exception&) {
      sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  static int Bind(sqlite3_stmt* statement, int position, const SqlValue& value) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      return sqlite3_bind_text64(statement, position, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    const std::optional<std::int64_t> number = value.number();
    return number ? sqlite3_bind_int64(statement, position, *number) : sqlite3_bind_null(statement, position);
  }

  static SqlValue Column(sqlite3_stmt* statement, int position) {
    const int type = sqlite3_column_type(statement, position);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return std::optional<std::int64_t>(sqlite3_column_int64(statement, position));
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, position));
    return std::string(text, sqlite3_column_bytes(statement, position));
  }

  static int WaitWhileBusy(void* self, int attempts) {
    constexpr BackoffPolicy kBackoff{std::chrono::milliseconds(1), std::chrono::milliseconds(6)};
    auto& database = *static_cast<SqliteDatabase*>(self);
    if (attempts == 0) database.busy_ = Stopwatch();
    if (database.busy_.seconds() >= kSqliteBusySeconds) return 0;
    return database.context_.Sleep(kBackoff.AfterWaiting(database.busy_.elapsed())) ? 1 : 0;
  }

  // Lease writes need not wait for the disk, but only a write-ahead log lets them skip the sync without
  // risking the whole file. SQLite does not call the busy handler for every step of switching to that log, so
  // this function retries by itself.
  void TuneForLeases() {
    sqlite3_stmt* statement =
        Prepare(use_ == SqlUse::kFastLeases ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode");
    const Stopwatch waited;
    int result = sqlite3_step(statement);
    while (result == SQLITE_BUSY && waited.seconds() < kSqliteBusySeconds && WaitWhileBusy(this, 0) != 0) {
      sqlite3_reset(statement);
      result = sqlite3_step(statement);
    }
    const bool logged = result == SQLITE_ROW && Column(statement, 0).text() == "wal";
    Check(sqlite3_reset(statement));
    if (logged) Query("PRAGMA synchronous = NORMAL", {});
    tuned_ = true;
  }

  void MakeDirectory() const {
    if (!connection_) MakeLocalStorage()->MakeDirectory(std::string(ParentOf(path_)));
  }

  sqlite3_stmt* Prepare(const std::string& sql) {
    if (!connection_) {
      sqlite3* connection = nullptr;
      const int result =
          sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
      connection_.reset(connection);
      if (result != SQLITE_OK) connection_.reset();
      Check(result);
      sqlite3_busy_handler(connection, WaitWhileBusy, this);
      // Otherwise the name of a dropped partition would stay in the file's free space.
      Check(sqlite3_exec(connection, "PRAGMA secure_delete = ON", nullptr, nullptr, nullptr));
    }
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
      if (statements_.size() >= kMaxSqliteStatements) statements_.clear();
      sqlite3_stmt* statement = nullptr;
      Check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
      found = statements_.emplace(sql, Statement(statement, sqlite3_finalize)).first;
    }
    return found->second.get();
  }

  void Check(int result) const {
    if (result == SQLITE_OK) return;
    const std::string_view cause = connection_ ? sqlite3_errmsg(connection_.get()) : sqlite3_errstr(result);
    const auto fail = [&](ErrorCode code, std::string_view remedy) {
      Fail(code, "Cannot use the catalog {}: {}.{}", path_, cause, remedy);
    };
    if (result == SQLITE_BUSY)
      fail(ErrorCode::kIo, " Another process holds it; try again when that is done.");
    if (result == SQLITE_READONLY || result == SQLITE_CANTOPEN || result == SQLITE_PERM) {
      fail(ErrorCode::kPermissionDenied, " Check the permissions of it and of its directory.");
    }
    if (result == SQLITE_NOTADB || result == SQLITE_CORRUPT)
      fail(ErrorCode::kCorrupt, " Check the path, or restore the file from a backup.");
    fail(ErrorCode::kIo, "");
  }

  std::string path_;
  Context context_;
  Stopwatch busy_;  // Since another process was found to hold the file.
  SqlUse use_;
  bool tuned_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
  std::map<std::string, Statement> statements_;
};

}  // namespace

SqlConnector SqliteConnector(std::string path, const Context& context) {
  return [path = std::move(path), context](SqlUse use) {
    return std::make_unique<SqliteDatabase>(path, use, context);
  };
}

}  // namespace lochan

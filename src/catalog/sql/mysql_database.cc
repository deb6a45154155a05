#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <mariadb/mysqld_error.h>

#include <array>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "catalog/sql/client_library.h"
#include "catalog/sql/server_address.h"
#include "catalog/sql/server_database.h"
#include "http/authorities.h"

namespace lochan {
namespace {

constexpr auto kMysqlParameters = std::to_array<std::string_view>({"sslrootcert", "sslcert", "sslkey"});
constexpr auto kMysqlSslModes =
    std::to_array<std::string_view>({"disable", "prefer", "require", "verify-full"});

constexpr SqlDialect kMysqlDialect{
    .table_options = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
    .long_text = "LONGTEXT",
    .exact_key = "VARBINARY(600)",
    .exact_text = "BLOB",
    .transactional_ddl = false,
    .select_columns =
        "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = "
        "?",
    .unless_present = "ON DUPLICATE KEY UPDATE {0} = {0}",
    .timestamp = "TIMESTAMP",
    .now = "NOW()",
    .lease_age = "TIMESTAMPDIFF(SECOND, acquired_at, NOW())",
    .greatest = "GREATEST"};

// Named locks belong to the whole server, and their names have at most 64 characters.
constexpr std::string_view kLockName = "CONCAT('lochan.', LEFT(DATABASE(), 57))";
constexpr std::size_t kMaxStatements = 32;
constexpr unsigned kIdleTooLong = 4031;  // MySQL's; MariaDB's headers lack it.

struct Libmariadb {
  ClientLibrary library{"libmariadb.so.3", "mariadb-connector-c"};
  LOCHAN_CLIENT_FUNCTION(mariadb_stmt_fetch_fields);
  LOCHAN_CLIENT_FUNCTION(mysql_close);
  LOCHAN_CLIENT_FUNCTION(mysql_errno);
  LOCHAN_CLIENT_FUNCTION(mysql_error);
  LOCHAN_CLIENT_FUNCTION(mysql_init);
  LOCHAN_CLIENT_FUNCTION(mysql_options);
  LOCHAN_CLIENT_FUNCTION(mysql_real_connect);
  LOCHAN_CLIENT_FUNCTION(mysql_real_query);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_affected_rows);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_bind_param);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_bind_result);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_close);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_errno);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_error);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_execute);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_fetch);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_fetch_column);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_field_count);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_init);
  LOCHAN_CLIENT_FUNCTION(mysql_stmt_prepare);
};

const Libmariadb& LoadedLibmariadb() {
  static const Libmariadb client;
  return client;
}

// The connection that AcceptCertificate() is called for. The library does not pass it to the callback, but
// runs the callback on the thread that connects.
thread_local MYSQL* connecting = nullptr;

int AcceptCertificate(void* /*session*/, unsigned /*checks*/) {
  connecting->net.tls_verify_status = 0;
  return 0;
}

ServerFailure KindOf(unsigned code) {
  switch (code) {
    case CR_CONNECTION_ERROR:
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:
    case CR_ERR_NET_READ:
    case CR_ERR_NET_WRITE:
    case ER_CON_COUNT_ERROR:
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case ER_CONNECTION_KILLED:
    case ER_LOCK_DEADLOCK:
    case kIdleTooLong:
      return ServerFailure::kInterrupted;
    case ER_ACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_OPTION_PREVENTS_STATEMENT:
      return ServerFailure::kDenied;
    default:
      return ServerFailure::kOther;
  }
}

class MysqlConnection final : public ServerConnection {
 public:
  explicit MysqlConnection(const ServerAddress& address) : description_(address.Describe()) {
    const bool optional_tls = address.sslmode.empty() || address.sslmode == "prefer";
    if (!Connect(address, address.sslmode != "disable")) {
      const bool lacks_tls =
          std::string_view(my_.mysql_error(connection_.get())).contains("server does not support");
      if (!optional_tls || !lacks_tls || !Connect(address, false)) FailOnConnection();
    }
    // Strict mode refuses a value that is too long instead of truncating it. UTC avoids daylight saving time.
    Command("SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00'");
  }

  SqlReply Run(const std::string& sql, const SqlRow& parameters) override {
    MYSQL_STMT* statement = Prepare(sql);
    std::vector<MYSQL_BIND> bindings;
    for (const SqlValue& value : parameters) bindings.push_back(Binding(value));
    if (!bindings.empty()) Check(statement, my_.mysql_stmt_bind_param(statement, bindings.data()));
    int result = my_.mysql_stmt_execute(statement);
    // Writers that insert a key at the moment it is deleted deadlock each other, and all but one are rolled
    // back. Outside a transaction, the statement can just be retried.
    for (int tries = 0;
         tries < 20 && result != 0 && !began_ && my_.mysql_stmt_errno(statement) == ER_LOCK_DEADLOCK; ++tries)
      result = my_.mysql_stmt_execute(statement);
    Check(statement, result);
    if (my_.mysql_stmt_field_count(statement) > 0) return {.rows = Fetch(statement)};
    return {.changed = static_cast<std::int64_t>(my_.mysql_stmt_affected_rows(statement))};
  }

  // The named lock belongs to the session, so it outlasts the commit that each CREATE TABLE implies.
  bool TryBegin() override {
    if (Run(Format("SELECT GET_LOCK({}, 0)", kLockName), {}).rows[0][0].number() != 1) return false;
    Command(Format("SET wait_timeout = {}", kIdleTransactionSeconds));
    Command("START TRANSACTION");
    began_ = true;
    return true;
  }

  void Commit() override {
    Command("COMMIT");
    began_ = false;
  }

  void End() override {
    if (std::exchange(began_, false)) Command("ROLLBACK");
    Command(Format("SET wait_timeout = DEFAULT, @released = RELEASE_LOCK({})", kLockName));
  }

 private:
  using Statement = std::unique_ptr<MYSQL_STMT, my_bool (*)(MYSQL_STMT*)>;

  bool Connect(const ServerAddress& address, bool tls) {
    connection_.reset(my_.mysql_init(nullptr));
    if (!connection_) throw std::bad_alloc();
    const auto set_number = [&](mysql_option option, std::int64_t value) {
      const auto number = static_cast<unsigned>(value);
      my_.mysql_options(connection_.get(), option, &number);
    };
    const auto set_flag = [&](mysql_option option, bool value) {
      const my_bool flag = value ? 1 : 0;
      my_.mysql_options(connection_.get(), option, &flag);
    };
    const auto set_file = [&](mysql_option option, const char* parameter) {
      if (tls && address.parameters.contains(parameter))
        my_.mysql_options(connection_.get(), option, address.parameters.at(parameter).c_str());
    };

    set_number(MYSQL_OPT_PROTOCOL, MYSQL_PROTOCOL_TCP);
    set_number(MYSQL_OPT_CONNECT_TIMEOUT, address.connect_timeout.count());
    set_number(MYSQL_OPT_READ_TIMEOUT, address.socket_timeout.count());
    set_number(MYSQL_OPT_WRITE_TIMEOUT, address.socket_timeout.count());
    set_number(MYSQL_OPT_LOCAL_INFILE, 0);
    set_flag(MYSQL_OPT_SSL_ENFORCE, tls);
    // Without verification, the library sends a server that has no TLS the password in the clear. So
    // verification is always on with TLS, and where the certificate need not be checked, a callback accepts
    // it.
    set_flag(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, tls);
    if (address.sslmode != "verify-full" && !address.parameters.contains("sslrootcert")) {
      connecting = connection_.get();
      my_.mysql_options(connection_.get(), MARIADB_OPT_TLS_VERIFICATION_CALLBACK,
                        reinterpret_cast<void*>(&AcceptCertificate));
    }
    if (const std::string file = SystemAuthorities(); address.sslmode == "verify-full" && !file.empty())
      my_.mysql_options(connection_.get(), MYSQL_OPT_SSL_CA, file.c_str());
    set_file(MYSQL_OPT_SSL_CA, "sslrootcert");
    set_file(MYSQL_OPT_SSL_CERT, "sslcert");
    set_file(MYSQL_OPT_SSL_KEY, "sslkey");
    my_.mysql_options(connection_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    // Unless the server is verified, allow only authentication methods that do not send the password in the
    // clear.
    my_.mysql_options(
        connection_.get(), MARIADB_OPT_RESTRICTED_AUTH,
        address.sslmode == "verify-full"
            ? nullptr
            : "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");
    return my_.mysql_real_connect(connection_.get(), address.host.c_str(), address.user.c_str(),
                                  address.password ? address.password->c_str() : nullptr,
                                  address.database.c_str(), address.port, nullptr, 0) != nullptr;
  }

  // For statements that take no values and give no rows.
  void Command(std::string_view sql) {
    if (my_.mysql_real_query(connection_.get(), sql.data(), sql.size()) != 0) FailOnConnection();
  }

  MYSQL_STMT* Prepare(const std::string& sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
    if (statements_.size() >= kMaxStatements) statements_.clear();
    Statement statement(my_.mysql_stmt_init(connection_.get()), my_.mysql_stmt_close);
    if (!statement) FailOnConnection();
    Check(statement.get(), my_.mysql_stmt_prepare(statement.get(), sql.data(), sql.size()));
    return statements_.emplace(sql, std::move(statement)).first->second.get();
  }

  static MYSQL_BIND Binding(const SqlValue& value) {
    if (const auto* text = std::get_if<std::string>(&value))
      return {.buffer = const_cast<char*>(text->data()),
              .buffer_length = text->size(),
              .buffer_type = MYSQL_TYPE_STRING};
    if (const auto* number = std::get_if<std::int64_t>(&value))
      return {.buffer = const_cast<std::int64_t*>(number), .buffer_type = MYSQL_TYPE_LONGLONG};
    return {.buffer_type = MYSQL_TYPE_NULL};
  }

  // Each value is fetched as text, once its length is known.
  std::vector<SqlRow> Fetch(MYSQL_STMT* statement) {
    struct Cell {
      unsigned long length = 0;
      my_bool is_null = 0;
    };
    std::vector<Cell> cells(my_.mysql_stmt_field_count(statement));
    std::vector<MYSQL_BIND> bindings;
    for (Cell& cell : cells)
      bindings.push_back(
          {.length = &cell.length, .is_null = &cell.is_null, .buffer_type = MYSQL_TYPE_STRING});
    Check(statement, my_.mysql_stmt_bind_result(statement, bindings.data()));
    const MYSQL_FIELD* fields = my_.mariadb_stmt_fetch_fields(statement);
    std::vector<SqlRow> rows;
    for (int result = my_.mysql_stmt_fetch(statement); result != MYSQL_NO_DATA;
         result = my_.mysql_stmt_fetch(statement)) {
      if (result != MYSQL_DATA_TRUNCATED) Check(statement, result);
      SqlRow& row = rows.emplace_back(cells.size());
      for (unsigned i = 0; i < cells.size(); ++i) {
        if (cells[i].is_null != 0) continue;
        std::string text(cells[i].length, '\0');
        MYSQL_BIND whole{
            .buffer = text.data(), .buffer_length = text.size(), .buffer_type = MYSQL_TYPE_STRING};
        if (!text.empty()) Check(statement, my_.mysql_stmt_fetch_column(statement, &whole, i, 0));
        row[i] =
            IS_NUM(fields[i].type) ? SqlValue(ParseNumber<std::int64_t>(text)) : SqlValue(std::move(text));
      }
    }
    return rows;
  }

  void Check(MYSQL_STMT* statement, int result) const {
    if (result != 0)
      FailOnServer(KindOf(my_.mysql_stmt_errno(statement)), description_, my_.mysql_stmt_error(statement));
  }

  [[noreturn]] void FailOnConnection() const {
    FailOnServer(KindOf(my_.mysql_errno(connection_.get())), description_,
                 my_.mysql_error(connection_.get()));
  }

  const Libmariadb& my_ = LoadedLibmariadb();
  std::string description_;
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> connection_{nullptr, my_.mysql_close};
  std::map<std::string, Statement> statements_;
  bool began_ = false;
};

}  // namespace

SqlConnector MysqlConnector(std::string_view url, const Context& context) {
  return
      [address = ParseServerAddress(url, {3306, kMysqlParameters, kMysqlSslModes}), context](SqlUse /*use*/) {
        return MakeServerDatabase([=] { return std::make_unique<MysqlConnection>(address); },
                                  address.Describe(), kMysqlDialect, context);
      };
}

}  // namespace lochan

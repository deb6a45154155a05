#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "catalog/sql/client_library.h"
#include "catalog/sql/server_address.h"
#include "catalog/sql/server_database.h"
#include "http/authorities.h"

namespace lochan {
namespace {

constexpr auto kPostgresqlParameters = std::to_array<std::string_view>(
    {"sslrootcert", "sslcert", "sslkey", "channel_binding", "options", "application_name", "timezone"});
constexpr auto kPostgresqlSslModes =
    std::to_array<std::string_view>({"disable", "prefer", "require", "verify-ca", "verify-full"});

constexpr SqlDialect kPostgresqlDialect{
    .long_text = "TEXT",
    .exact_key = "TEXT COLLATE \"C\"",
    .exact_text = "TEXT",
    // Unlike to_regclass(), this sees a table that was made after the transaction began.
    .select_columns =
        "SELECT attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = "
        "relnamespace "
        "WHERE relname = ? AND nspname = ANY (current_schemas(false)) AND attnum > 0 AND NOT attisdropped",
    .unless_present = "ON CONFLICT DO NOTHING",
    // With a zone, unlike Java's column, so that sessions in different zones agree on a lease's age.
    .timestamp = "TIMESTAMP WITH TIME ZONE",
    .now = "clock_timestamp()",
    .lease_age = "EXTRACT(EPOCH FROM clock_timestamp() - acquired_at)",
    .whole = "FLOOR",
    .greatest = "GREATEST"};

constexpr Oid kBigint = 20;
constexpr Oid kInteger = 23;
constexpr Oid kText = 25;
constexpr Oid kDouble = 701;
constexpr Oid kNumeric = 1700;

struct Libpq {
  ClientLibrary library{"libpq.so.5", "libpq"};
  LOCHAN_CLIENT_FUNCTION(PQclear);
  LOCHAN_CLIENT_FUNCTION(PQcmdTuples);
  LOCHAN_CLIENT_FUNCTION(PQconnectdbParams);
  LOCHAN_CLIENT_FUNCTION(PQconsumeInput);
  LOCHAN_CLIENT_FUNCTION(PQenterPipelineMode);
  LOCHAN_CLIENT_FUNCTION(PQpipelineSync);
  LOCHAN_CLIENT_FUNCTION(PQerrorMessage);
  LOCHAN_CLIENT_FUNCTION(PQfinish);
  LOCHAN_CLIENT_FUNCTION(PQflush);
  LOCHAN_CLIENT_FUNCTION(PQftype);
  LOCHAN_CLIENT_FUNCTION(PQgetResult);
  LOCHAN_CLIENT_FUNCTION(PQgetisnull);
  LOCHAN_CLIENT_FUNCTION(PQgetvalue);
  LOCHAN_CLIENT_FUNCTION(PQisBusy);
  LOCHAN_CLIENT_FUNCTION(PQnfields);
  LOCHAN_CLIENT_FUNCTION(PQntuples);
  LOCHAN_CLIENT_FUNCTION(PQresultErrorField);
  LOCHAN_CLIENT_FUNCTION(PQresultStatus);
  LOCHAN_CLIENT_FUNCTION(PQsendQueryParams);
  LOCHAN_CLIENT_FUNCTION(PQsetNoticeProcessor);
  LOCHAN_CLIENT_FUNCTION(PQsetnonblocking);
  LOCHAN_CLIENT_FUNCTION(PQsocket);
  LOCHAN_CLIENT_FUNCTION(PQstatus);
  LOCHAN_CLIENT_FUNCTION(PQtransactionStatus);
};

const Libpq& LoadedLibpq() {
  static const Libpq client;
  return client;
}

std::string NumberParameters(std::string_view sql) {
  std::string result;
  int count = 0;
  for (const char c : sql) result += c == '?' ? "$" + std::to_string(++count) : std::string(1, c);
  return result;
}

ServerFailure KindOf(std::string_view state) {
  // The SQLSTATEs for connection failures, deadlocks, shutdowns, and idling too long in a transaction.
  if (state.starts_with("08") || state.starts_with("40") || state.starts_with("57P") || state == "25P03")
    return ServerFailure::kInterrupted;
  return state == "42501" || state == "25006" ? ServerFailure::kDenied : ServerFailure::kOther;
}

// Whether no certificate authority is configured. libpq would then look only for a file in the home
// directory, and not in the system's store.
bool NamesNoAuthority(const ServerAddress& address) {
  const char* home = std::getenv("HOME");
  std::error_code ignored;
  return !address.parameters.contains("sslrootcert") && std::getenv("PGSSLROOTCERT") == nullptr &&
         (home == nullptr || !std::filesystem::exists(std::string(home) + "/.postgresql/root.crt", ignored));
}

// Changes no session setting, because a pooler such as PgBouncer hands the session to other programs. Each
// transaction sets its own settings, in the same round trip as its first statement.
class PostgresqlConnection final : public ServerConnection {
 public:
  PostgresqlConnection(const ServerAddress& address, SqlUse use, const Context& context)
      : description_(address.Describe()),
        timeout_(address.socket_timeout),
        context_(context.IgnoringFirstCancel()),
        for_leases_(use != SqlUse::kCatalog) {
    // libpq ignores settings with empty values.
    std::map<std::string, std::string> settings = address.parameters;
    const auto zone = settings.extract("timezone");
    settings.insert({{"host", address.host},
                     {"port", std::to_string(address.port)},
                     {"dbname", address.database},
                     {"user", address.user},
                     {"password", address.password.value_or("")},
                     {"sslmode", address.sslmode},
                     {"connect_timeout", std::to_string(address.connect_timeout.count())},
                     {"client_encoding", "UTF8"},
                     {"fallback_application_name", "lochan"}});
    if (address.sslmode == "verify-full" && NamesNoAuthority(address)) {
      const std::string file = SystemAuthorities();
      settings["sslrootcert"] = file.empty() ? "system" : file;
    }
    Connect(settings);
    settings_ = {zone ? zone.mapped() : "UTC", Format("{}s", kIdleTransactionSeconds)};
    if (for_leases_ && !zone) RequireZonedLeases();
  }

  SqlReply Run(const std::string& sql, const SqlRow& parameters) override {
    if (pq_.PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && for_leases_) SendSettings();
    Send(sql, parameters);
    const Result result = Receive();
    const ExecStatusType status = pq_.PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      const char* state = pq_.PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
      const char* cause = pq_.PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      if (state == nullptr || cause == nullptr) FailAsLost();
      FailOnServer(KindOf(state), description_, cause);
    }
    SqlReply reply{.changed = ParseNumber<std::int64_t>(pq_.PQcmdTuples(result.get())).value_or(0)};
    for (int i = 0; i < pq_.PQntuples(result.get()); ++i) {
      SqlRow& row = reply.rows.emplace_back();
      for (int j = 0; j < pq_.PQnfields(result.get()); ++j) row.push_back(ValueAt(result.get(), i, j));
    }
    return reply;
  }

  bool TryBegin() override {
    constexpr std::int64_t kLockKey = 0x6C6F6368616E;  // "lochan"
    Send("BEGIN ISOLATION LEVEL READ COMMITTED", {});
    SendSettings();
    if (Run("SELECT pg_try_advisory_xact_lock(?)", {kLockKey}).rows[0][0].text() == "t") return true;
    End();
    return false;
  }

  void Commit() override { Run("COMMIT", {}); }

  void End() override {
    if (pq_.PQtransactionStatus(connection_.get()) != PQTRANS_IDLE) Run("ROLLBACK", {});
  }

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  void SendSettings() {
    Send(Format("SELECT set_config('TimeZone', ?, true), "
                "set_config('idle_in_transaction_session_timeout', ?, true){}",
                for_leases_ ? ", set_config('synchronous_commit', 'off', true)" : ""),
         settings_);
  }

  // Refuses a lock table whose timestamps have no zone. If this session's zone differed from the Java
  // writers', live leases would look expired, or expired leases live.
  void RequireZonedLeases() {
    const SqlReply unzoned = Run(
        "SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass('paimon_distributed_locks') AND attname = "
        "'acquired_at' AND atttypid = 'timestamp'::regtype",
        {});
    if (unzoned.rows.empty()) return;
    Fail(ErrorCode::kInvalidArgument,
         "The lock table in {} stores times without a zone, as Java makes it. Add the zone of the Java "
         "writers to "
         "the catalog's address, as in ?timezone=UTC.",
         description_);
  }

  void Connect(const std::map<std::string, std::string>& settings) {
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : settings) {
      names.push_back(name.c_str());
      values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    values.push_back(nullptr);
    connection_.reset(pq_.PQconnectdbParams(names.data(), values.data(), 0));
    if (pq_.PQstatus(connection_.get()) != CONNECTION_OK) {
      // libpq gives no code for a connection that failed.
      const std::string_view cause = pq_.PQerrorMessage(connection_.get());
      const bool denied = cause.contains("authentication") || cause.contains("no password") ||
                          cause.contains("permission denied");
      FailOnServer(denied ? ServerFailure::kDenied : ServerFailure::kInterrupted, description_, cause);
    }
    pq_.PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    if (pq_.PQsetnonblocking(connection_.get(), 1) != 0 || pq_.PQenterPipelineMode(connection_.get()) == 0)
      FailAsLost();
  }

  // Text goes with its length, so that the server refuses a zero byte and does not end the text at it.
  void Send(const std::string& sql, const SqlRow& parameters) {
    const std::size_t count = parameters.size();
    std::vector<std::string> numbers(count);
    std::vector<Oid> types(count, kBigint);
    std::vector<const char*> values(count);
    std::vector<int> lengths(count);
    std::vector<int> binary(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (const auto* text = std::get_if<std::string>(&parameters[i])) {
        types[i] = kText;
        values[i] = text->data();
        lengths[i] = static_cast<int>(text->size());
        binary[i] = 1;
      } else if (const std::optional<std::int64_t> number = parameters[i].number()) {
        numbers[i] = std::to_string(*number);
        values[i] = numbers[i].c_str();
      }
    }
    if (pq_.PQsendQueryParams(connection_.get(), NumberParameters(sql).c_str(), static_cast<int>(count),
                              types.data(), values.data(), lengths.data(), binary.data(), 0) == 0)
      FailAsLost();
  }

  // Ends the pipeline of statements sent so far, and waits for their results. Returns the first failure, or
  // else the last result.
  Result Receive() {
    const Stopwatch waited;
    if (pq_.PQpipelineSync(connection_.get()) == 0) FailAsLost();
    for (int unsent = pq_.PQflush(connection_.get()); unsent != 0; unsent = pq_.PQflush(connection_.get())) {
      if (unsent < 0) FailAsLost();
      Await(POLLIN | POLLOUT, waited);
    }
    Result kept(nullptr, pq_.PQclear);
    while (true) {
      while (pq_.PQisBusy(connection_.get()) != 0) Await(POLLIN, waited);
      Result next(pq_.PQgetResult(connection_.get()), pq_.PQclear);
      if (!next && pq_.PQstatus(connection_.get()) != CONNECTION_OK) FailAsLost();
      if (!next) continue;  // The end of one statement's results.
      if (pq_.PQresultStatus(next.get()) == PGRES_PIPELINE_SYNC) return kept;
      if (!kept || pq_.PQresultStatus(kept.get()) != PGRES_FATAL_ERROR) kept = std::move(next);
    }
  }

  void Await(short events, const Stopwatch& waited) {
    if (waited.seconds() > static_cast<double>(timeout_.count()))
      FailOnServer(ServerFailure::kInterrupted, description_,
                   Format("it gave no reply in {} s", timeout_.count()));
    pollfd socket{.fd = pq_.PQsocket(connection_.get()), .events = events};
    if (poll(&socket, 1, 100) <= 0) context_.ThrowIfCancelled();
    if (pq_.PQconsumeInput(connection_.get()) == 0) FailAsLost();
  }

  SqlValue ValueAt(const PGresult* result, int row, int column) const {
    if (pq_.PQgetisnull(result, row, column) != 0) return {};
    const char* text = pq_.PQgetvalue(result, row, column);
    const Oid type = pq_.PQftype(result, column);
    if (type == kBigint || type == kInteger || type == kNumeric || type == kDouble)
      return ParseNumber<std::int64_t>(text);
    return std::string(text);
  }

  [[noreturn]] void FailAsLost() const {
    FailOnServer(ServerFailure::kInterrupted, description_, pq_.PQerrorMessage(connection_.get()));
  }

  const Libpq& pq_ = LoadedLibpq();
  std::string description_;
  std::chrono::seconds timeout_;
  Context context_;
  bool for_leases_;
  SqlRow settings_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, pq_.PQfinish};
};

}  // namespace

SqlConnector PostgresqlConnector(std::string_view url, const Context& context) {
  return [address = ParseServerAddress(url, {5432, kPostgresqlParameters, kPostgresqlSslModes}),
          context](SqlUse use) {
    return MakeServerDatabase([=] { return std::make_unique<PostgresqlConnection>(address, use, context); },
                              address.Describe(), kPostgresqlDialect, context);
  };
}

}  // namespace lochan

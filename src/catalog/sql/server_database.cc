#include "catalog/sql/server_database.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/text.h"

namespace lochan {
namespace {

using namespace std::chrono_literals;

constexpr int kBusySeconds = 2 * kIdleTransactionSeconds;
constexpr int kReconnectSeconds = 5;

class ServerDatabase final : public SqlDatabase {
 public:
  ServerDatabase(std::function<std::unique_ptr<ServerConnection>()> connect, std::string description,
                 const SqlDialect& dialect, const Context& context)
      : connect_(std::move(connect)),
        description_(std::move(description)),
        dialect_(dialect),
        context_(context.IgnoringFirstCancel()) {}

  std::string Describe() const override { return description_; }
  const SqlDialect& dialect() const override { return dialect_; }

  std::vector<SqlRow> Query(const std::string& sql, const SqlRow& parameters) override {
    return Run(sql, parameters).rows;
  }
  std::int64_t Execute(const std::string& sql, const SqlRow& parameters) override {
    return Run(sql, parameters).changed;
  }

  void Transaction(const std::function<void()>& body) override {
    Connected([&] {
      Begin();
      try {
        body();
        Commit();
      } catch (const Interruption&) {
        throw;
      } catch (const std::exception&) {
        End();
        throw;
      }
      End();
    });
  }

 private:
  SqlReply Run(const std::string& sql, const SqlRow& parameters) {
    if (in_transaction_) return connection_->Run(sql, parameters);
    SqlReply reply;
    Connected([&] { reply = connection_->Run(sql, parameters); });
    return reply;
  }

  // Runs `step` on a connection. After an Interruption it reconnects and retries, for up to
  // kReconnectSeconds. It does not retry if the server has never answered, since the address is then probably
  // wrong.
  void Connected(const std::function<void()>& step) {
    std::optional<Stopwatch> failing;
    for (int attempt = 0;; ++attempt) {
      try {
        if (!connection_) connection_ = connect_();
        reached_ = true;
        return step();
      } catch (const Interruption& failure) {
        Close();
        if (!failing) failing.emplace();
        // The first failure is usually an idle connection that the server has closed.
        const std::chrono::milliseconds pause = attempt == 0 ? 0ms : kRequestBackoff.AfterAttempt(attempt);
        if (!reached_ || failing->seconds() > kReconnectSeconds || !context_.Sleep(pause))
          throw Transient({failure.code(), failure.what()});
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kCancelled) Close();  // A reply may still be on its way.
        throw;
      }
    }
  }

  void Begin() {
    const Stopwatch waited;
    try {
      while (!connection_->TryBegin()) {
        if (waited.seconds() > kBusySeconds)
          Fail(ErrorCode::kIo,
               "Cannot use the catalog {}: another process holds it. Try again when that is done.",
               description_);
        context_.Sleep(BackoffPolicy{2ms, 50ms}.AfterWaiting(waited.elapsed()));
        context_.ThrowIfCancelled();
      }
    } catch (const std::exception&) {
      Close();
      throw;
    }
    in_transaction_ = true;
  }

  void Commit() {
    try {
      connection_->Commit();
    } catch (const Error& failure) {
      if (dynamic_cast<const Interruption*>(&failure) == nullptr && failure.code() != ErrorCode::kCancelled)
        throw;
      Close();
      Fail(ErrorCode::kCommitUnknown,
           "{}\nThe change was sent, and may have been made. Look before you run the statement again.",
           failure.what());
    }
  }

  // If ending the transaction fails, closes the connection, which ends the transaction too.
  void End() {
    in_transaction_ = false;
    try {
      if (connection_) connection_->End();
    } catch (const std::exception&) {
      Close();
    }
  }

  void Close() {
    in_transaction_ = false;
    connection_.reset();
  }

  std::function<std::unique_ptr<ServerConnection>()> connect_;
  std::string description_;
  const SqlDialect& dialect_;
  Context context_;
  std::unique_ptr<ServerConnection> connection_;
  bool reached_ = false;
  bool in_transaction_ = false;
};

}  // namespace

std::unique_ptr<SqlDatabase> MakeServerDatabase(std::function<std::unique_ptr<ServerConnection>()> connect,
                                                std::string description, const SqlDialect& dialect,
                                                const Context& context) {
  return std::make_unique<ServerDatabase>(std::move(connect), std::move(description), dialect, context);
}

void FailOnServer(ServerFailure kind, std::string_view description, std::string_view cause) {
  std::string_view line = Trim(cause.substr(0, cause.find('\n')));
  if (line.ends_with('.')) line.remove_suffix(1);
  const std::string message = Format("Cannot use the catalog {}: {}.", description, line);
  if (kind == ServerFailure::kInterrupted &&
      (line.contains("certificate") || line.contains("SSL is required") || line.contains("support SSL"))) {
    throw Interruption(message +
                       " Beyond loopback, lochan verifies the server's certificate by default. Add "
                       "sslrootcert=FILE to the address, or choose another sslmode.");
  }
  if (kind == ServerFailure::kInterrupted)
    throw Interruption(message + " Check the address, and that the server is running.");
  if (kind == ServerFailure::kDenied)
    throw Error(ErrorCode::kPermissionDenied, message + " Check the user, its password and its rights.");
  throw Error(ErrorCode::kIo, message);
}

}  // namespace lochan

#pragma once

#include "catalog/sql/sql_database.h"
#include "lochan/error.h"

namespace lochan {

/// A failure that reconnecting may cure. The server rolls back the transaction, unless its commit was sent.
class Interruption : public Error {
 public:
  explicit Interruption(std::string message) : Error(ErrorCode::kIo, std::move(message)) {}
};

struct SqlReply {
  std::vector<SqlRow> rows;
  std::int64_t changed = 0;
};

/// One session with a database server. After an Interruption it is of no more use.
class ServerConnection {
 public:
  virtual ~ServerConnection() = default;

  virtual SqlReply Run(const std::string& sql, const SqlRow& parameters) = 0;

  /// Begins a transaction, unless another session has begun one this way. The server ends a transaction whose
  /// client falls silent, so that a frozen process does not shut out the others for good.
  virtual bool TryBegin() = 0;
  virtual void Commit() = 0;
  /// Follows every TryBegin() that succeeded, and rolls back what was not committed.
  virtual void End() = 0;
};

inline constexpr int kIdleTransactionSeconds = 30;

/// Adds reconnection to the sessions that `connect` opens. `description` holds no password.
std::unique_ptr<SqlDatabase> MakeServerDatabase(std::function<std::unique_ptr<ServerConnection>()> connect,
                                                std::string description, const SqlDialect& dialect,
                                                const Context& context);

enum class ServerFailure : std::uint8_t { kInterrupted, kDenied, kOther };

/// Throws an Interruption or an Error. `cause` is a client library's text.
[[noreturn]] void FailOnServer(ServerFailure kind, std::string_view description, std::string_view cause);

}  // namespace lochan

#pragma once

#include <mutex>
#include <optional>

#include "catalog/hive/connection.h"
#include "lochan/error.h"
#include "table/table.h"

namespace lochan::hive {

/// How many tables or partitions one call carries: what Hive's own client takes.
inline constexpr std::size_t kBatch = 300;

struct Call {
  enum class Repeat : std::uint8_t { kSafe, kUnsafe };

  std::string what;  ///< For messages: "drop sales.orders".
  std::string_view method;
  std::vector<Thrift> arguments;
  /// Whether it may be sent again when its reply is lost.
  Repeat repeat = Repeat::kSafe;
};

/// The metastore has answered with an exception.
class Rejection : public Error {
 public:
  Rejection(const Error& error, int position) : Error(error), position_(position) {}

  /// Its number among those that the method declares; 0 for any other.
  int position() const { return position_; }

 private:
  int position_;
};

/// A client of a Hive metastore. Making one does no I/O. Thread-safe: calls at the same time each have a
/// connection.
class Metastore {
 public:
  Metastore(std::string_view address, const Options& options, const Context& context);

  const Context& context() const { return context_; }

  /// What the method returns. Throws a Rejection, or kIo if there was no answer.
  Thrift Send(Call call);
  /// Nothing if it is rejected with the exception at that position.
  std::optional<Thrift> SendUnless(int position, Call call);

  std::optional<Thrift> FindTable(const TableName& name);
  /// With `guard`, a metastore that can refuses unless that parameter still has that value.
  void AlterTable(const TableName& name, Thrift table, const std::optional<TextMap::value_type>& guard = {});

 private:
  std::unique_ptr<Connection> Borrow();
  Reply Exchange(Call& call);

  const std::vector<Endpoint> endpoints_;
  const std::string address_;
  const std::chrono::milliseconds timeout_;
  const std::int64_t retries_;
  const Context context_;
  std::mutex mutex_;
  std::size_t current_ = 0;
  std::vector<std::unique_ptr<Connection>> idle_;
};

/// The environment context that stops the metastore from listing files to measure them.
Thrift WithoutMeasuring(TextMap more = {});

/// What a client must claim in order to be shown every table, if only to refuse it.
Thrift Capabilities();

/// The name of this process's user.
std::string UserName();

}  // namespace lochan::hive

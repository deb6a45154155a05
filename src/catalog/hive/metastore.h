#pragma once

#include <mutex>
#include <optional>

#include "catalog/hive/connection.h"
#include "catalog/hive/entry_store.h"
#include "lochan/error.h"
#include "table/table.h"

namespace lochan::hive {

/// How many tables or partitions one call carries: the same as in Hive's own client.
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

  /// The exception's field number among those that the Thrift method declares; 0 for an undeclared one.
  int position() const { return position_; }

 private:
  int position_;
};

/// A client of a Hive metastore. Making one does no I/O. Thread-safe: each concurrent call has its own
/// connection.
class Metastore final : public EntryStore {
 public:
  /// Whose columns an AlterTable() changes.
  enum class Reach : std::uint8_t { kTable, kPartitionsToo };

  Metastore(std::string_view address, const Options& options, const Context& context);

  const Context& context() const override { return context_; }

  /// Returns the method's result. Throws a Rejection, or kIo if there was no answer.
  Thrift Send(Call call);
  /// As Send(), but returns nothing if the call is rejected with the exception at `position`.
  std::optional<Thrift> SendUnless(int position, Call call);

  std::optional<Thrift> FindTable(const TableName& name) override;
  bool UpdateTable(const TableName& name, const Thrift& entry) override;
  /// `guard` is a table parameter with its expected value. A metastore that supports the check refuses the
  /// change if the value differs; others ignore the guard.
  void AlterTable(const TableName& name, Thrift table, const std::optional<TextMap::value_type>& guard = {},
                  Reach reach = Reach::kTable);

  void ListPartitions(const Table& table, const Values& leading,
                      const std::function<bool(const std::string&)>& is_wanted, const Take& take) override;
  void GetPartitions(const Table& table, std::span<const Values> values, const Take& take) override;
  void AddPartitions(const Table& table, std::span<const Thrift> partitions) override;
  void UpdatePartitions(const Table& table, std::span<const Thrift> partitions) override;
  void DropPartitions(const Table& table, std::span<const Values> values) override;

 private:
  void GetPartitionsByName(const TableName& table, const std::vector<std::string>& names, const Take& take);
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

/// The client capabilities without which the metastore hides some tables. lochan must see those tables, if
/// only to refuse them.
Thrift Capabilities();

}  // namespace lochan::hive

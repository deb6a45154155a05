#pragma once

#include <atomic>
#include <mutex>

#include "catalog/sql/sql_database.h"
#include "lock/lease_lock.h"

namespace lochan {

/// `paimon_distributed_locks`, used as Java's JDBC lock uses it. The table is made, or given its column
/// `lock_owner`, before the first write. Thread-safe: each call has a connection to itself, so one that hangs
/// delays no other, and connections are kept for later calls.
class LeaseTable {
 public:
  LeaseTable(SqlConnector connect, SqlUse use) : connect_(std::move(connect)), use_(use) {}

  /// The store must not outlive this object.
  std::shared_ptr<LeaseStore> StoreOf(std::string id);

 private:
  class Store;

  /// Never writes: it neither creates the table nor adds `lock_owner` to it.
  std::optional<Lease> Read(const std::string& id);
  template <typename Body>
  auto WithConnection(const Body& body);
  void Prepare(SqlDatabase& database);

  SqlConnector connect_;
  SqlUse use_;
  std::atomic<bool> prepared_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<SqlDatabase>> idle_;
};

}  // namespace lochan

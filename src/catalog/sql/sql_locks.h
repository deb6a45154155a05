#pragma once

#include "catalog/catalog.h"
#include "catalog/sql/lease_table.h"

namespace lochan {

/// A SQL catalog's locks, as its options choose them. Catalog describes each method.
class SqlLocks {
 public:
  /// Refuses an unknown `lock.type`.
  SqlLocks(SqlConnector connect, std::string_view warehouse, const Options& options, const Context& context);

  std::unique_ptr<Lock> Create(const LockTarget& target);
  std::optional<LockHolder> FindHolder(const LockTarget& target);
  std::optional<LockHolder> Break(const LockTarget& target, std::chrono::milliseconds silence);

 private:
  std::string IdOf(const LockTarget& target) const;

  std::string catalog_key_;
  bool enabled_;
  LockFactory custom_;
  LeaseTimes times_;
  Context context_;
  LeaseTable leases_;
  RenewalWorkers workers_;  ///< They use the leases, so they end first.
};

}  // namespace lochan

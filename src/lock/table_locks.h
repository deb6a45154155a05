#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "lochan/lock.h"
#include "lock/lease_lock.h"

namespace lochan {

struct LockHolder {
  std::string description;         ///< For messages: `process 12 on host-a`.
  std::chrono::seconds silence{};  ///< Since it took or last renewed the lock.
};

/// The locks that a catalog keeps for a table and its branches. The base class does no locking. Neither this
/// object nor the locks and stores that it returns may outlive the catalog.
class TableLocks {
 public:
  virtual ~TableLocks() = default;

  /// The lock that commits and schema changes take.
  virtual std::unique_ptr<Lock> Create(const LockTarget& /*target*/) { return Lock::Empty(); }

  /// Null unless the catalog's own lock is a lease.
  virtual std::shared_ptr<LeaseStore> LeasesOf(const LockTarget& /*target*/) { return nullptr; }

  /// Nothing if the lock is free, or is not one that the catalog keeps.
  virtual std::optional<LockHolder> FindHolder(const LockTarget& target);

  /// Frees the lock if its holder has not renewed it for `silence`, rounded up to whole seconds. Returns the
  /// former holder, or nothing if no lock was freed.
  virtual std::optional<LockHolder> Break(const LockTarget& target, std::chrono::milliseconds silence);
};

/// `t`, or `t$branch_b`.
std::string ObjectNameOf(const LockTarget& target);

}  // namespace lochan

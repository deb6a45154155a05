#pragma once

#include "base/tasks/context.h"
#include "lochan/lock.h"
#include "lock/renewal_workers.h"

#include <optional>

namespace lochan {

struct Lease {
  std::string owner;
  std::chrono::seconds age;  ///< Since it was taken or renewed.
  std::chrono::seconds length;
  bool expired = false;
};

/// Where the lease on one table is kept. The store's clock alone says when a lease has expired. Thread-safe.
class LeaseStore {
 public:
  virtual ~LeaseStore() = default;

  virtual std::optional<Lease> Read() = 0;
  /// Takes the lease. Returns false and changes nothing if a lease exists, even an expired one. That lease
  /// may be the caller's own, if a reply was lost and the call was retried; Read() shows the owner.
  virtual bool Insert(const std::string& owner, std::chrono::seconds length) = 0;
  /// False if the lease has expired or is not this owner's.
  virtual bool Renew(const std::string& owner) = 0;
  virtual void RemoveOwned(const std::string& owner) = 0;
  virtual void RemoveExpired() = 0;
  /// Removes this owner's lease if it was last taken or renewed at least `age` ago. Returns whether it did.
  virtual bool RemoveIfNotRenewedFor(const std::string& owner, std::chrono::seconds age) = 0;
};

struct LeaseTimes {
  std::chrono::seconds length;
  std::chrono::milliseconds max_sleep;
  std::chrono::milliseconds timeout;
};

/// A lock that expires when its holder dies. While held, its lease is renewed every third of the lease's
/// length, and at each validity check. `table` is for messages. `workers` must outlive the lock.
std::unique_ptr<Lock> MakeLeaseLock(std::shared_ptr<LeaseStore> store, std::string table,
                                    const LeaseTimes& times, RenewalWorkers& workers, const Context& context);

}  // namespace lochan

#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "catalog/paimon_rest/rest_api.h"
#include "lock/lease_lock.h"
#include "table/snapshot/publisher.h"
#include "table/table.h"

/// What a commit needs of a REST catalog. `api` and `held` must outlive each of them.
namespace lochan::rest {

/// The leases for which lochan's server has sent the table's head. It then also checks them at a commit.
/// Thread-safe; each thread sees those that it acquired.
class HeldLeases {
 public:
  struct Held {
    std::string owner;
    SnapshotPublisher::Head head;
    Stopwatch age;
  };

  void Add(const TableName& table, Held held);
  void Remove(const TableName& table);
  /// The owner is empty if there is no such lease. The head is given only once.
  Held Take(const TableName& table);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::thread::id, TableName>, Held> leases_;
};

std::shared_ptr<SnapshotPublisher> MakePublisher(Api& api, HeldLeases& held, const TableDefinition& table);

/// Only for a catalog that has announced kLockExtension.
std::shared_ptr<LeaseStore> MakeLeaseStore(Api& api, HeldLeases& held, const LockTarget& target);

}  // namespace lochan::rest

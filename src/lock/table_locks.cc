#include "lock/table_locks.h"

#include "base/format.h"
#include "lock/lease_owner.h"

namespace lochan {
namespace {

std::optional<Lease> LiveLease(LeaseStore* leases) {
  std::optional<Lease> lease = leases != nullptr ? leases->Read() : std::nullopt;
  return lease && !lease->expired ? lease : std::nullopt;
}

LockHolder HolderOf(const Lease& lease) {
  return {DescribeLeaseOwner(lease.owner), std::max(lease.age, std::chrono::seconds(0))};
}

}  // namespace

std::optional<LockHolder> TableLocks::FindHolder(const LockTarget& target) {
  return LiveLease(LeasesOf(target).get()).transform(HolderOf);
}

std::optional<LockHolder> TableLocks::Break(const LockTarget& target, std::chrono::milliseconds silence) {
  const std::shared_ptr<LeaseStore> leases = LeasesOf(target);
  const std::optional<Lease> lease = LiveLease(leases.get());
  if (!lease ||
      !leases->RemoveIfNotRenewedFor(lease->owner, std::chrono::ceil<std::chrono::seconds>(silence)))
    return std::nullopt;
  return HolderOf(*lease);
}

std::string ObjectNameOf(const LockTarget& target) {
  const bool main = target.branch.empty() || target.branch == "main";
  return main ? target.table : Format("{}$branch_{}", target.table, target.branch);
}

}  // namespace lochan

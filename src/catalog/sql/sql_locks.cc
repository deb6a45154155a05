#include "catalog/sql/sql_locks.h"

#include "base/catalog_options.h"
#include "base/errors.h"
#include "lock/lease_owner.h"
#include "lock/lock_registry.h"

namespace lochan {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

std::string NameOf(const LockTarget& target) {
  const bool main = target.branch.empty() || target.branch == "main";
  return std::format("{}.{}{}", target.database, target.table, main ? "" : "$branch_" + target.branch);
}

LockHolder HolderOf(const Lease& lease) {
  return {DescribeLeaseOwner(lease.owner), std::max(lease.age, seconds(0))};
}

}  // namespace

SqlLocks::SqlLocks(SqlConnector connect, std::string_view warehouse, const Options& options,
                   const Context& context)
    : catalog_key_(options.Text(option::kCatalogKey)),
      enabled_(options.Has(option::kLockEnabled) ? options.Flag(option::kLockEnabled)
                                                 : IsObjectPath(warehouse)),
      times_{std::chrono::ceil<seconds>(milliseconds(options.Number(option::kLockLease))),
             milliseconds(options.Number(option::kLockMaxSleep)),
             milliseconds(options.Number(option::kLockTimeout))},
      context_(context),
      leases_(std::move(connect)) {
  if (const std::string type = options.Text(option::kLockType); type != kJdbcLock)
    custom_ = RegisteredLock(type);
}

std::unique_ptr<Lock> SqlLocks::Create(const LockTarget& target) {
  if (!enabled_) return Lock::Empty();
  if (custom_) {
    if (std::unique_ptr<Lock> lock = custom_(target)) return lock;
    Fail(ErrorCode::kInvalidArgument,
         "The factory that '{}' names made no lock for {}. Have it return Lock::Empty() if none is wanted.",
         option::kLockType.key, NameOf(target));
  }
  Context context = context_;
  if (target.listener != nullptr) context.listener = target.listener;
  return MakeLeaseLock(leases_.StoreOf(IdOf(target)), NameOf(target), times_, workers_, context);
}

std::optional<LockHolder> SqlLocks::FindHolder(const LockTarget& target) {
  const std::optional<Lease> lease = leases_.Read(IdOf(target));
  return lease && !lease->expired ? std::optional(HolderOf(*lease)) : std::nullopt;
}

std::optional<LockHolder> SqlLocks::Break(const LockTarget& target, milliseconds silence) {
  const std::optional<Lease> lease = leases_.Read(IdOf(target));
  if (!lease || lease->expired ||
      !leases_.RemoveSilent(IdOf(target), lease->owner, std::chrono::ceil<seconds>(silence)))
    return std::nullopt;
  return HolderOf(*lease);
}

std::string SqlLocks::IdOf(const LockTarget& target) const { return catalog_key_ + "." + NameOf(target); }

}  // namespace lochan

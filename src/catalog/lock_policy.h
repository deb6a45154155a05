#pragma once

#include "lock/lease_lock.h"
#include "lock/table_locks.h"
#include "options/options.h"
#include "table/table.h"

namespace lochan {

/// The lease that grants the creation of a file is named by its table, this infix and a key; see
/// WithArbiter().
inline constexpr std::string_view kGrantInfix = "$create_";

/// What the lock options say, for a catalog that has a lock of its own.
class LockPolicy {
 public:
  /// `own_type` is the `lock.type` of the catalog's own lock. Throws if the option names neither that lock
  /// nor a registered one.
  LockPolicy(std::string_view own_type, const Options& options, const Context& context);

  /// `lock.enabled`, if it is set.
  std::optional<bool> enabled() const { return enabled_; }
  const LeaseTimes& times() const { return times_; }

  /// Create() returns an empty lock if locking is off, the registered lock that `lock.type` names, or else
  /// the catalog's own lock from `make_own`.
  using MakeOwn = std::function<std::unique_ptr<Lock>(const std::string& name, const Context&)>;
  std::unique_ptr<Lock> Create(const LockTarget& target, bool enabled_by_default,
                               const MakeOwn& make_own) const;

 private:
  std::optional<bool> enabled_;
  LockFactory custom_;
  LeaseTimes times_;
  Context context_;
};

/// The locks of a catalog that has none of its own: only one that the program has registered. Refuses
/// `lock.enabled` without such a one. `a_catalog` starts that message.
std::shared_ptr<TableLocks> LocksWithoutOwn(std::string_view a_catalog, const Options& options,
                                            const Context& context);

/// Whether other engines' commits to a table of this kind in `location` need a lock, so that lochan takes it
/// unless it is told not to.
bool LocksByDefault(const TableDefinition& table, std::string_view location);

}  // namespace lochan

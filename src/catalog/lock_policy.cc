#include "catalog/lock_policy.h"

#include "base/errors.h"
#include "lock/lock_registry.h"
#include "options/catalog_options.h"
#include "storage/stores.h"
#include "table/kind.h"

namespace lochan {

using std::chrono::milliseconds;

namespace {

class RegisteredLocks final : public TableLocks {
 public:
  RegisteredLocks(const Options& options, const Context& context) : policy_("", options, context) {}

  std::unique_ptr<Lock> Create(const LockTarget& target) override {
    return policy_.Create(target, true, [](const auto&... /*name*/) { return Lock::Empty(); });
  }

 private:
  const LockPolicy policy_;
};

}  // namespace

std::shared_ptr<TableLocks> LocksWithoutOwn(std::string_view a_catalog, const Options& options,
                                            const Context& context) {
  if (options.Has(option::kLockEnabled) && options.Flag(option::kLockEnabled) &&
      !options.Has(option::kLockType))
    Fail(ErrorCode::kUnsupported, "{} has no lock. Leave out '{}'.", a_catalog, option::kLockEnabled.key);
  return std::make_shared<RegisteredLocks>(options, context);
}

bool LocksByDefault(const TableDefinition& table, std::string_view location) {
  return table.kind().traits().needs_lock_on_any_store || !AbilitiesOf(location).has_atomic_rename;
}

LockPolicy::LockPolicy(std::string_view own_type, const Options& options, const Context& context)
    : times_{std::chrono::ceil<std::chrono::seconds>(milliseconds(options.Number(option::kLockLease))),
             milliseconds(options.Number(option::kLockMaxSleep)),
             milliseconds(options.Number(option::kLockTimeout))},
      context_(context) {
  if (options.Has(option::kLockEnabled)) enabled_ = options.Flag(option::kLockEnabled);
  if (options.Has(option::kLockType) && options.Text(option::kLockType) != own_type)
    custom_ = RegisteredLock(options.Text(option::kLockType), own_type);
}

std::unique_ptr<Lock> LockPolicy::Create(const LockTarget& target, bool enabled_by_default,
                                         const MakeOwn& make_own) const {
  if (!enabled_.value_or(enabled_by_default)) return Lock::Empty();
  const std::string name = Format("{}.{}", target.database, ObjectNameOf(target));
  if (custom_) {
    if (std::unique_ptr<Lock> lock = custom_(target)) return lock;
    Fail(ErrorCode::kInvalidArgument,
         "The factory that '{}' names made no lock for {}. Have it return Lock::Empty() if none is wanted.",
         option::kLockType.key, name);
  }
  Context context = context_;
  if (target.listener != nullptr) context.listener = target.listener;
  return make_own(name, context);
}

}  // namespace lochan

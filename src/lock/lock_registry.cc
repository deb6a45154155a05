#include "lock/lock_registry.h"

#include <mutex>

#include "base/errors.h"
#include "base/text.h"
#include "options/catalog_options.h"

namespace lochan {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, LockFactory> factories;
};

// A function-local static, because programs may register a lock during static initialization.
Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

}  // namespace

void RegisterLock(const std::string& name, LockFactory factory) {
  if (name.empty() || !factory) Fail(ErrorCode::kInvalidArgument, "RegisterLock needs a name and a factory.");
  const std::scoped_lock lock(TheRegistry().mutex);
  if (name == "jdbc" || name == "rest" || name == "hive" ||
      !TheRegistry().factories.emplace(name, std::move(factory)).second)
    Fail(ErrorCode::kAlreadyExists, "There is a lock called {} already. Choose another name.", Excerpt(name));
}

LockFactory RegisteredLock(const std::string& name, std::string_view own_type) {
  const std::scoped_lock lock(TheRegistry().mutex);
  std::vector<std::string> names;
  if (!own_type.empty()) names.push_back(QuoteString(own_type));
  for (const auto& [known, factory] : TheRegistry().factories) {
    if (known == name) return factory;
    names.push_back(QuoteString(known));
  }
  Fail(ErrorCode::kInvalidArgument,
       "Option '{}' cannot be {}. It takes one of: {}. A program adds others with RegisterLock.",
       option::kLockType.key, Excerpt(name), Join(names, ", "));
}

}  // namespace lochan

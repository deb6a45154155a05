#include "storage/stores.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/tasks/executor.h"
#include "base/text.h"
#include "storage/forwarding_storage.h"
#include "storage/local/local_storage.h"
#include "storage/s3/s3_storage.h"

namespace lochan {
namespace {

// A new type of store is a folder beside this file, and its name here.
constexpr std::array kStoreTypes = {&kLocalDisk, &kS3, &kOss};

const StoreType* FindTypeOf(std::string_view path) {
  const std::string_view scheme = SchemeOf(path);
  const auto* const found = std::ranges::find(kStoreTypes, scheme, &StoreType::scheme);
  return found != kStoreTypes.end() ? *found : nullptr;
}

class StorageByScheme final : public ForwardingStorage {
 public:
  StorageByScheme(const Options& options, const Context& context) {
    for (const StoreType* type : kStoreTypes) stores_.emplace(type, type->open(options, context, nullptr));
  }

 private:
  Storage& For(const std::string& path) override { return *stores_.at(&StoreTypeOf(path)); }

  std::map<const StoreType*, std::unique_ptr<Storage>> stores_;
};

}  // namespace

const StoreType* FindStoreType(std::string_view scheme) {
  const auto* const found = std::ranges::find_if(kStoreTypes, [&](const StoreType* type) {
    return type->scheme == scheme || std::ranges::contains(Split(type->other_schemes, ' '), scheme);
  });
  return found != kStoreTypes.end() ? *found : nullptr;
}

const StoreType& StoreTypeOf(std::string_view path) {
  if (const StoreType* type = FindTypeOf(path); type != nullptr && IsFullPath(path)) return *type;
  Fail(ErrorCode::kUnsupported, "lochan cannot reach {}. It reads local paths, {}.", path,
       ExampleLocations());
}

StoreAbilities AbilitiesOf(std::string_view path) {
  const StoreType* type = FindTypeOf(path);
  return type != nullptr ? type->abilities : StoreAbilities();
}

std::size_t RequestWidth(std::string_view path) { return AbilitiesOf(path).is_remote ? 64 : CoreCount(); }

std::launch LaunchFor(std::string_view path) {
  return AbilitiesOf(path).is_remote ? std::launch::async : std::launch::deferred;
}

bool IsStoreOption(std::string_view key) {
  const auto has_prefix = [&](const StoreType* type) {
    return !type->option_prefix.empty() && key.starts_with(type->option_prefix);
  };
  return std::ranges::any_of(kStoreTypes, has_prefix) && LookUpOption(key) != nullptr;
}

std::string ExampleLocations() {
  std::vector<std::string> examples;
  for (const StoreType* type : kStoreTypes) {
    if (!type->scheme.empty()) examples.push_back(Format("{}://bucket/prefix", type->scheme));
  }
  return Join(examples, " or ");
}

std::shared_ptr<Storage> OpenStorage(const Options& options, const Context& context) {
  return std::make_shared<StorageByScheme>(options, context);
}

}  // namespace lochan

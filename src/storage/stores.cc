#include "storage/stores.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/tasks/executor.h"
#include "base/text.h"
#include "storage/azure/azure_storage.h"
#include "storage/forwarding_storage.h"
#include "storage/local/local_storage.h"
#include "storage/s3/s3_storage.h"

namespace lochan {
namespace {

// A new type of store is a folder beside this file, and its name here.
constexpr std::array kStoreTypes = {&kLocalDisk, &kS3, &kOss, &kGcs, &kAzure, &kAzureOfOneAccount};

const StoreType* FindTypeOf(std::string_view path) {
  const std::string_view scheme = SchemeOf(path);
  const auto* const found = std::ranges::find(kStoreTypes, scheme, &StoreType::scheme);
  return found != kStoreTypes.end() ? *found : nullptr;
}

class StorageByScheme final : public ForwardingStorage {
 public:
  StorageByScheme(const Options& options, const Context& context) : options_(options) {
    for (const StoreType* type : kStoreTypes) stores_.emplace(type, type->open(options, context, nullptr));
    for (const std::string& scope : options.BucketScopes()) {
      const auto* const type = std::ranges::find_if(kStoreTypes, [&](const StoreType* one) {
        return one->option_scope != nullptr && scope.starts_with(one->option_prefix);
      });
      scoped_.emplace(scope, (*type)->open(options.InScope(scope), context, nullptr));
    }
  }

 private:
  Storage& For(const std::string& path) override {
    const StoreType& type = StoreTypeOf(path);
    const auto own = scoped_.empty() || type.option_scope == nullptr
                         ? scoped_.end()
                         : scoped_.find(type.option_scope(path, options_));
    return own != scoped_.end() ? *own->second : *stores_.at(&type);
  }

  const Options options_;
  std::map<const StoreType*, std::unique_ptr<Storage>> stores_;
  std::map<std::string, std::unique_ptr<Storage>> scoped_;  // For the buckets that have options of their own.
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

Options OptionsForPath(const Options& options, std::string_view path) {
  const StoreType* type = FindTypeOf(path);
  const std::string scope =
      type != nullptr && type->option_scope != nullptr ? type->option_scope(path, options) : "";
  return options.BucketScopes().contains(scope) ? options.InScope(scope) : options;
}

std::string ExampleLocations() {
  return "s3://bucket/prefix, gs://bucket/prefix, oss://bucket/prefix or "
         "abfss://container@account.dfs.core.windows.net/prefix";
}

std::shared_ptr<Storage> OpenStorage(const Options& options, const Context& context) {
  return std::make_shared<StorageByScheme>(options, context);
}

}  // namespace lochan

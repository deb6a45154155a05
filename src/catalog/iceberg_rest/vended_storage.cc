#include "catalog/iceberg_rest/vended_storage.h"

#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "catalog/rest/json_client.h"
#include "options/rest_options.h"
#include "storage/forwarding_storage.h"
#include "storage/s3/s3_settings.h"
#include "storage/s3/s3_storage.h"

namespace lochan::iceberg_rest {
namespace {

using Property = std::pair<const char*, const OptionInfo*>;

constexpr auto kAddressProperties =
    std::to_array<Property>({{"s3.endpoint", &option::kS3Endpoint},
                             {"s3.region", &option::kS3Region},
                             {"client.region", &option::kS3Region},
                             {"s3.path-style-access", &option::kS3PathStyle}});
constexpr auto kKeyProperties = std::to_array<Property>({{"s3.access-key-id", &option::kS3AccessKey},
                                                         {"s3.secret-access-key", &option::kS3SecretKey},
                                                         {"s3.session-token", &option::kS3SessionToken}});

// When the session's own keys expire, as far as a grant is concerned.
constexpr std::int64_t kNever = INT64_MAX;
// For keys of which the catalog does not say when they expire: the shortest life that STS gives.
constexpr std::int64_t kAssumedLifeMillis = 900'000;

std::optional<rest::VendedKeys> GrantOf(Options::Map properties, const Options& own) {
  const bool has_keys = !properties[kKeyProperties[0].first].empty() && !own.Is(option::kDataToken, "false");
  if (!has_keys) properties.erase("s3.endpoint");
  Options options = own;
  for (const auto& [key, option] : kAddressProperties) {
    if (!properties[key].empty() && !options.Has(*option)) options.Set(option->key, properties[key]);
  }
  if (!has_keys) {
    if (options.values() == own.values()) return std::nullopt;
    return {{std::move(options), kNever}};
  }
  for (const auto& [key, option] : kKeyProperties) options.Set(option->key, properties[key]);
  return {{std::move(options), ParseNumber<std::int64_t>(properties["s3.session-token-expires-at-ms"])
                                   .value_or(NowMillis() + kAssumedLifeMillis)}};
}

// A prefix is a scheme alone, or the start of a location in any spelling of its scheme.
std::optional<std::string> StartOfPaths(std::string_view prefix) {
  const std::size_t colon = std::min(prefix.find(':'), prefix.size());
  if (colon == 0 || FindStoreType(Lower(prefix.substr(0, colon))) != &kS3) return std::nullopt;
  std::string_view rest = prefix.substr(std::min(colon + 3, prefix.size()));
  if (rest.ends_with('/')) rest.remove_suffix(1);
  return Format("{}://{}", kS3.scheme, rest);
}

const auto* FindGrant(const StoreGrants& grants, std::string_view path) {
  const decltype(grants.by_start)::value_type* found = nullptr;
  for (const auto& grant : grants.by_start) {
    if (path.starts_with(grant.first)) found = &grant;  // A longer start sorts later.
  }
  return found;
}

class VendedStorage final : public ForwardingStorage {
 public:
  VendedStorage(GrantSource grants, std::shared_ptr<Storage> elsewhere, Options own, const Context& context)
      : grants_(std::move(grants)),
        elsewhere_(std::move(elsewhere)),
        own_(std::move(own)),
        context_(context) {}

 private:
  Storage& For(const std::string& path) override {
    const std::shared_ptr<const StoreGrants> grants = grants_(false);
    const auto* grant = FindGrant(*grants, path);
    const bool is_vended = grant != nullptr && grant->second.expires_millis != kNever;
    if (!is_vended && !grants->unknown_endpoint.empty() && SchemeOf(path) == kS3.scheme) {
      Fail(ErrorCode::kPermissionDenied,
           "The catalog says that {} is at {}, and gives no keys for it. If your own are meant for that "
           "endpoint, set the option '{}' to it.",
           path, Excerpt(grants->unknown_endpoint), option::kS3Endpoint.key);
    }
    if (grant == nullptr) return *elsewhere_;
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Storage>& store = stores_[{grants->location, grant->first}];
    if (!store) {
      const auto fetch = [this, path, is_renewal = false]() mutable {
        return Fetch(path, std::exchange(is_renewal, true));
      };
      store =
          StoreTypeOf(path).open(OptionsForPath(own_, path), context_, rest::RenewedKeys(fetch, context_));
    }
    return *store;
  }

  // A renewal may come under another prefix, so it is looked up by a path that has needed it.
  rest::VendedKeys Fetch(const std::string& path, bool must_be_new) const {
    const std::shared_ptr<const StoreGrants> grants = grants_(must_be_new);
    if (const auto* grant = FindGrant(*grants, path)) return grant->second;
    Fail(ErrorCode::kPermissionDenied, "The catalog no longer gives credentials for {}. Check your rights.",
         path);
  }

  const GrantSource grants_;
  const std::shared_ptr<Storage> elsewhere_;
  const Options own_;
  const Context context_;
  std::mutex mutex_;
  // By the table's location, which changes when its name passes to a new table, and the start of their paths.
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Storage>> stores_;
};

}  // namespace

StoreGrants GrantsIn(const nlohmann::json& reply, std::string location, const Options::Map& settings,
                     const Options& own) {
  StoreGrants grants{std::move(location)};
  if (settings.contains("s3.endpoint") && S3Settings::From(StoreKind::kS3, own).endpoint.empty())
    grants.unknown_endpoint = settings.at("s3.endpoint");
  const auto add = [&](std::string_view prefix, Options::Map properties) {
    properties.insert(settings.begin(), settings.end());
    const std::optional<std::string> start = StartOfPaths(prefix);
    if (auto grant = start ? GrantOf(std::move(properties), own) : std::nullopt)
      grants.by_start.emplace(*start, std::move(*grant));
  };
  for (const nlohmann::json& one : rest::Member(reply, "storage-credentials", nlohmann::json::array()))
    add(one.at("prefix").get<std::string>(), rest::TextMap(one, "config"));
  add(kS3.scheme, {});
  return grants;
}

std::unique_ptr<Storage> MakeVendedStorage(GrantSource grants, std::shared_ptr<Storage> elsewhere,
                                           const Options& own, const Context& context) {
  return std::make_unique<VendedStorage>(std::move(grants), std::move(elsewhere), own, context);
}

}  // namespace lochan::iceberg_rest

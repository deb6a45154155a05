#include "catalog/paimon_rest/table_storage.h"

#include <algorithm>

#include "base/clock.h"
#include "options/rest_options.h"
#include "storage/forwarding_storage.h"
#include "storage/stores.h"

namespace lochan::rest {
namespace {

class Tokens {
 public:
  Tokens(Api& api, TableName table) : api_(api), table_(std::move(table)) {}

  // Storage options with a valid token. `refused`, if not null, are options that the store has rejected. If
  // an early renewal fails, the old token stays in use and the renewal is retried later.
  std::shared_ptr<const Options> Current(const Options* refused) {
    const std::scoped_lock lock(mutex_);
    const bool unusable = !options_ || options_.get() == refused;
    if (!unusable && age_.seconds() < renew_after_) return options_;
    try {
      Renew();
    } catch (const Error&) {
      if (unusable || age_.seconds() >= lifetime_) throw;
      renew_after_ = (age_.seconds() + lifetime_) / 2;
    }
    return options_;
  }

 private:
  // Fetches a token, to be renewed at half its lifetime, or an hour before it expires if that is later. The
  // lifetime is at least a second, in case the local clock is far ahead.
  void Renew() {
    const json reply =
        api_.Send(Call::Get("get credentials for " + table_.ToString(), TablePath(table_) + "/token"));
    api_.Reading([&] {
      const auto expires = Member(reply, "expiresAtMillis", Member<std::int64_t>(reply, "expiresAt"));
      options_ = std::make_shared<const Options>(Overlaid(TextMap(reply, "token")));
      lifetime_ = std::max(1.0, (static_cast<double>(expires) - static_cast<double>(NowMillis())) / 1000);
    });
    renew_after_ = std::max(lifetime_ / 2, lifetime_ - 3600);
    age_ = {};
  }

  // A token may spell S3's keys as Hadoop does, and may have keys that are of no use here.
  Options Overlaid(const Options::Map& token) const {
    Options given;
    for (const auto& [spelled, value] : token) {
      std::string key = spelled;
      for (const std::string_view start : {"fs.s3a.", "s3a.", "fs.s3."}) {
        if (key.starts_with(start)) key.replace(0, start.size(), "s3.");
      }
      if (IsStoreOption(key)) given.Set(key, value);
    }
    Options options = api_.options();
    if (given.Has(option::kS3AccessKey)) options.Unset(option::kS3SessionToken);
    if (given.Has(option::kOssAccessKey)) options.Unset(option::kOssSessionToken);
    for (const auto& [key, value] : given.values()) options.Set(key, value);
    if (const std::string endpoint = options.Text(option::kDlfOssEndpoint); !endpoint.empty())
      options.Set(option::kOssEndpoint.key, endpoint);
    return options;
  }

  Api& api_;
  const TableName table_;
  std::mutex mutex_;
  std::shared_ptr<const Options> options_;
  Stopwatch age_;
  double lifetime_ = 0;
  double renew_after_ = 0;
};

class TableStorage final : public ForwardingStorage {
 public:
  TableStorage(Api& api, const TableDefinition& table, std::shared_ptr<Storage> elsewhere)
      : location_(table.location),
        tokens_(api, table.name),
        own_(
            StoreTypeOf(location_).open(api.own_options(), api.context(),
                                        [this](const Options* refused) { return tokens_.Current(refused); })),
        elsewhere_(std::move(elsewhere)) {}

 private:
  Storage& For(const std::string& path) override { return IsWithin(path, location_) ? *own_ : *elsewhere_; }

  const std::string location_;
  Tokens tokens_;
  const std::unique_ptr<Storage> own_;
  const std::shared_ptr<Storage> elsewhere_;
};

}  // namespace

std::shared_ptr<Storage> MakeTableStorage(Api& api, const TableDefinition& table,
                                          std::shared_ptr<Storage> elsewhere) {
  return std::make_shared<TableStorage>(api, table, std::move(elsewhere));
}

}  // namespace lochan::rest

#include "catalog/paimon_rest/table_storage.h"

#include "catalog/rest/vended_keys.h"
#include "options/rest_options.h"
#include "storage/forwarding_storage.h"
#include "storage/stores.h"

namespace lochan::rest {
namespace {

// A token may spell S3's keys as Hadoop does, and may have keys that are of no use here.
Options Overlaid(Options options, const Options::Map& token) {
  Options given;
  for (const auto& [spelled, value] : token) {
    std::string key = spelled;
    for (const std::string_view start : {"fs.s3a.", "s3a.", "fs.s3."}) {
      if (key.starts_with(start)) key.replace(0, start.size(), "s3.");
    }
    if (IsStoreOption(key)) given.Set(key, value);
  }
  if (given.Has(option::kS3AccessKey)) options.Unset(option::kS3SessionToken);
  if (given.Has(option::kOssAccessKey)) options.Unset(option::kOssSessionToken);
  for (const auto& [key, value] : given.values()) options.Set(key, value);
  if (const std::string endpoint = options.Text(option::kDlfOssEndpoint); !endpoint.empty())
    options.Set(option::kOssEndpoint.key, endpoint);
  return options;
}

VendedKeys FetchToken(Api& api, const TableName& table) {
  const json reply =
      api.Send(Call::Get("get credentials for " + table.ToString(), TablePath(table) + "/token"));
  return api.Reading([&] {
    return VendedKeys{Overlaid(api.options(), TextMap(reply, "token")),
                      Member(reply, "expiresAtMillis", Member<std::int64_t>(reply, "expiresAt"))};
  });
}

class TableStorage final : public ForwardingStorage {
 public:
  TableStorage(Api& api, const TableDefinition& table, std::shared_ptr<Storage> elsewhere)
      : location_(table.location),
        own_(StoreTypeOf(location_).open(
            OptionsForPath(api.own_options(), location_), api.context(),
            RenewedKeys([&api, name = table.name] { return FetchToken(api, name); }, api.context()))),
        elsewhere_(std::move(elsewhere)) {}

 private:
  Storage& For(const std::string& path) override { return IsWithin(path, location_) ? *own_ : *elsewhere_; }

  const std::string location_;
  const std::unique_ptr<Storage> own_;
  const std::shared_ptr<Storage> elsewhere_;
};

}  // namespace

std::shared_ptr<Storage> MakeTableStorage(Api& api, const TableDefinition& table,
                                          std::shared_ptr<Storage> elsewhere) {
  return std::make_shared<TableStorage>(api, table, std::move(elsewhere));
}

}  // namespace lochan::rest

#include "server/iceberg/places.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "catalog/stored_names.h"
#include "http/url.h"
#include "server/iceberg/metadata_files.h"
#include "session/table_location.h"
#include "table/iceberg/create.h"
#include "table/lifecycle/creation.h"

namespace lochan::iceberg_server {
namespace {

constexpr std::array kDirectoryProperties = {"write.metadata.path", "write.data.path",
                                             "write.object-storage.path", "write.folder-storage.path"};

// The vendor spells its keys as lochan's options.
constexpr auto kVendedProperties =
    std::to_array<std::pair<const char*, const char*>>({{"s3.access-key-id", "s3.access-key"},
                                                        {"s3.secret-access-key", "s3.secret-key"},
                                                        {"s3.session-token", "s3.session.token"},
                                                        {"s3.endpoint", "s3.endpoint"},
                                                        {"s3.path-style-access", "s3.path-style-access"},
                                                        {"s3.region", "s3.region"},
                                                        {"client.region", "s3.region"}});

}  // namespace

// The usual directory may still hold a table that was dropped without its files.
std::string ChooseLocationFor(const Call& call, const TableName& name, bool is_made_now) {
  const std::string chosen = call.entries().PropertiesOf(name.database)["location"];
  std::string location = chosen.empty() ? ChooseLocation(call.home, name)
                                        : JoinPath(call.shared.boundary.Allowed(chosen), name.table);
  Storage& storage = *call.home.storage();
  const bool is_usual = FileNameOf(location) == name.table;
  if (is_usual && (!is_made_now || iceberg::HoldsMetadata(storage, call.shared.boundary.Allowed(location)) ||
                   HoldsDataFiles(storage, location, "parquet")))
    location = LocationBeside(location);
  if (!chosen.empty()) CheckPlaces(call, name, {location});
  return UriOf(location);
}

std::vector<std::string> PlacesIn(const json& document) {
  std::vector<std::string> places(1, document.at("location").get<std::string>());
  for (const char* key : kDirectoryProperties) {
    if (std::string place = PropertyIn(document, key); !place.empty()) places.push_back(std::move(place));
  }
  return places;
}

void CheckPlaces(const Call& call, const TableName& name, const std::vector<std::string>& places,
                 const std::vector<std::string>& accepted) {
  const server::Boundary& boundary = call.shared.boundary;
  for (const std::string& place : places) {
    if (std::ranges::contains(accepted, place)) continue;
    if (&place != places.data() && IsWithin(boundary.Allowed(place), NormalizeLocation(places[0]))) continue;
    CheckNoTableOverlaps(call.home, boundary.Checked(call.home, place), name);
  }
}

// A client can rewrite a metadata file, so the location in it counts only if the file itself is there.
json AccessTo(const Call& call, const TableName& name, const StoredMetadata& table) {
  json none = {{"config", json::object()}};
  if (!call.shared.vendor) return none;
  const std::string given = table.document.at("location");
  const std::string location = PathIfReachable(given);
  const bool is_own =
      ParentOf(location).ends_with(".db") && ParentOf(ParentOf(location)) == call.home.warehouse();
  if (!is_own || (!table.file.empty() && !IsWithin(PathIfReachable(table.file), location))) return none;

  const TemporaryKeys keys = call.Vend(call.home, location);
  json config = {{"s3.session-token-expires-at-ms", std::to_string(keys.expires_millis)}};
  for (const auto& [theirs, ours] : kVendedProperties) {
    if (keys.options.contains(ours)) config[theirs] = keys.options.at(ours);
  }
  if (!table.file.empty()) {
    config["client.refresh-credentials-endpoint"] =
        Format("v1/namespaces/{}/tables/{}/credentials", PercentEncode(Join(LevelsOf(name.database), "\x1F")),
               PercentEncode(name.table));
  }
  return {{"config", config},
          {"storage-credentials", json::array({json{{"prefix", given}, {"config", config}}})}};
}

}  // namespace lochan::iceberg_server

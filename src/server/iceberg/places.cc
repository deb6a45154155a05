#include "server/iceberg/places.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "catalog/paimon_layout.h"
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

void CheckIsUnclaimed(const Call& call, const TableName& name, const std::string& path) {
  for (const TableName& other : call.entries().places().UsersOf(path)) {
    if (other == name || !call.entries().Read(other)) continue;
    Fail(ErrorCode::kInvalidArgument,
         "The location {} overlaps a directory that {} uses, or has used. Give one outside it.", path,
         other.ToString());
  }
}

// Whether it is a directory that ChooseLocationFor() has made up for a staged table of this name, and that no
// table has had.
bool IsMadeUpFor(const Call& call, const TableName& name, const std::string& path) {
  const std::string usual = JoinPath(DatabaseLocation(call.home.warehouse(), name.database), name.table);
  return path.starts_with(usual + ".") && path.size() == LocationBeside(usual).size() &&
         ParentOf(path) == ParentOf(usual) && !IsReserved(call.home, path) &&
         !iceberg::HoldsMetadata(*call.home.storage(), path);
}

}  // namespace

// The usual directory may still hold a table that was dropped without its files.
std::string ChooseLocationFor(const Call& call, const TableName& name, bool is_made_now) {
  const std::string chosen = call.entries().PropertiesOf(name.database)["location"];
  std::string location = chosen.empty() ? ChooseLocation(call.home, name)
                                        : JoinPath(call.shared.boundary.Allowed(chosen), name.table);
  Storage& storage = *call.home.storage();
  const bool is_usual = FileNameOf(location) == name.table;
  if (is_usual && (!is_made_now || !call.entries().places().UsersOf(location).empty() ||
                   iceberg::HoldsMetadata(storage, call.shared.boundary.Allowed(location)) ||
                   HoldsDataFiles(storage, location, "parquet")))
    location = LocationBeside(location);
  if (!chosen.empty()) CheckPlaces(call, name, {location});
  return UriOf(location);
}

Places::Places(const json& document) : location(document.at("location")) {
  for (const char* key : kDirectoryProperties) {
    if (std::string place = PropertyIn(document, key); !place.empty()) others.push_back(std::move(place));
  }
}

std::vector<std::string> Places::Paths(const Call& call) const {
  std::vector<std::string> paths = {call.shared.boundary.Allowed(location)};
  for (const std::string& other : others) {
    if (std::string path = call.shared.boundary.Allowed(other); !IsWithin(path, paths[0]))
      paths.push_back(std::move(path));
  }
  return paths;
}

// Going through all the tables takes time, so it is not done for a directory that none can have.
void CheckPlaces(const Call& call, const TableName& name, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (IsMadeUpFor(call, name, path)) continue;
    CheckIsNotCatalogs(call.home, path);
    CheckIsUnclaimed(call, name, path);
    CheckNoTableOverlaps(call.home, path, name);
  }
}

void ClaimPlaces(const Call& call, const TableName& name, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    CheckIsUnclaimed(call, name, path);
    call.entries().places().Add(name, path);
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

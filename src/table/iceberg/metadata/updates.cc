#include "table/iceberg/metadata/updates.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/random.h"
#include "table/iceberg/metadata/metadata.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

constexpr int kFirstPartitionFieldId = 1000;

void Raise(json& number, std::int64_t to) {
  number = std::max(number.is_null() ? to : number.get<std::int64_t>(), to);
}

// The specification drops the log up to the last expired snapshot, so that no time is answered with a
// snapshot that was not current then.
void RemoveSnapshots(json& document, const std::set<std::int64_t>& ids) {
  const auto is_removed = [&](const json& node) {
    return ids.contains(node.at("snapshot-id").get<std::int64_t>());
  };
  for (const char* key : {"snapshots", "statistics", "partition-statistics"}) {
    if (Optional(document, key).is_array())
      std::erase_if(document[key].get_ref<json::array_t&>(), is_removed);
  }
  auto& log = document["snapshot-log"].get_ref<json::array_t&>();
  log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_removed).base());
}

void SetRef(json& document, json ref, std::int64_t millis) {
  const std::string name = ref.at("ref-name");
  const json id = ref.at("snapshot-id");
  ref.erase("action");
  ref.erase("ref-name");
  document["refs"][name] = std::move(ref);
  if (name != kMainBranch || document["current-snapshot-id"] == id) return;
  document["current-snapshot-id"] = id;
  document["snapshot-log"].push_back({{"timestamp-ms", millis}, {"snapshot-id", id}});
}

void AddSnapshot(json& document, const json& snapshot) {
  document["snapshots"].push_back(snapshot);
  if (snapshot.contains("sequence-number"))
    Raise(document["last-sequence-number"], snapshot["sequence-number"]);
  if (snapshot.contains("added-rows"))
    Raise(document["next-row-id"],
          snapshot.at("first-row-id").get<std::int64_t>() + snapshot["added-rows"].get<std::int64_t>());
}

void ApplyUpdate(json& document, const json& update, std::int64_t millis) {
  const std::string action = update.at("action");
  if (action == "upgrade-format-version") {
    document["format-version"] = update.at("format-version");
  } else if (action == "add-schema") {
    document["schemas"].push_back(update.at("schema"));
    Raise(document["last-column-id"], update.at("last-column-id"));
  } else if (action == "set-current-schema") {
    document["current-schema-id"] = update.at("schema-id");
  } else if (action == "add-spec") {
    document["partition-specs"].push_back(update.at("spec"));
    for (const json& field : update["spec"].at("fields"))
      Raise(document["last-partition-id"], field.at("field-id"));
  } else if (action == "set-default-spec") {
    document["default-spec-id"] = update.at("spec-id");
  } else if (action == "add-sort-order") {
    document["sort-orders"].push_back(update.at("sort-order"));
  } else if (action == "set-default-sort-order") {
    document["default-sort-order-id"] = update.at("sort-order-id");
  } else if (action == "add-snapshot") {
    AddSnapshot(document, update.at("snapshot"));
  } else if (action == "remove-snapshots") {
    RemoveSnapshots(document, update.at("snapshot-ids"));
  } else if (action == "set-snapshot-ref") {
    SetRef(document, update, millis);
  } else if (action == "remove-snapshot-ref") {
    document["refs"].erase(update.at("ref-name").get<std::string>());
  } else if (action == "set-properties") {
    document["properties"].update(update.at("updates"));
  } else if (action == "remove-properties") {
    for (const json& key : update.at("removals")) document["properties"].erase(key.get<std::string>());
  } else {
    Fail(ErrorCode::kUnsupported, "lochan does not know the change {} of an Iceberg table.", action);
  }
}

// Each format version has some members that the others lack.
void FitToVersion(json& document) {
  const int version = document.at("format-version");
  if (version == 1) {
    document["schema"] = SchemaIn(document, document.at("current-schema-id"));
    document["partition-spec"] = SpecIn(document, document.at("default-spec-id"));
    return;
  }
  document.erase("schema");
  document.erase("partition-spec");
  Raise(document["last-sequence-number"], 0);
  if (version >= 3) Raise(document["next-row-id"], 0);
  if (version >= 3 && document["current-snapshot-id"] == -1) document["current-snapshot-id"] = nullptr;
}

}  // namespace

json EmptyDocument(int format_version, const std::string& uuid, const std::string& location) {
  return {{"format-version", format_version},
          {"table-uuid", uuid},
          {"location", location},
          {"last-column-id", 0},
          {"schemas", json::array()},
          {"current-schema-id", -1},
          {"partition-specs", json::array()},
          {"default-spec-id", -1},
          {"sort-orders", json::array()},
          {"default-sort-order-id", -1}};
}

json Completed(json document) {
  const auto add = [&](const char* key, json value) {
    if (Optional(document, key).is_null()) document[key] = std::move(value);
  };
  if (document.contains("schema") && Optional(document, "schemas").empty()) {
    document["schema"].emplace("schema-id", 0);
    document["schemas"] = json::array({document["schema"]});
    document["current-schema-id"] = document["schema"]["schema-id"];
  }
  if (document.contains("partition-spec") && Optional(document, "partition-specs").empty())
    document["partition-specs"] = json::array({json{{"spec-id", 0}, {"fields", document["partition-spec"]}}});
  add("last-partition-id", kFirstPartitionFieldId - 1);
  for (json& spec : document["partition-specs"]) {
    int id = kFirstPartitionFieldId;
    for (json& field : spec.at("fields"))
      Raise(document["last-partition-id"], *field.emplace("field-id", id++).first);
  }
  add("table-uuid", RandomUuid());
  add("default-spec-id", 0);
  add("sort-orders", json::array({json{{"order-id", 0}, {"fields", json::array()}}}));
  add("default-sort-order-id", 0);
  add("current-snapshot-id", -1);
  for (const char* key : {"properties", "refs"}) add(key, json::object());
  for (const char* key : {"snapshots", "snapshot-log", "metadata-log"}) add(key, json::array());
  if (document["current-snapshot-id"] != -1)
    document["refs"].emplace(kMainBranch,
                             json{{"snapshot-id", document["current-snapshot-id"]}, {"type", "branch"}});
  return document;
}

json Updated(json document, const Updates& updates, std::int64_t millis) {
  document = Completed(std::move(document));
  for (const json& update : updates) ApplyUpdate(document, update, millis);
  document["last-updated-ms"] = millis;
  FitToVersion(document);
  return document;
}

json SchemaIn(const json& document, std::int32_t id) {
  for (const json& schema : Optional(document, "schemas")) {
    if (schema.value("schema-id", 0) == id) return schema;
  }
  return Optional(document, "schema");
}

json SpecIn(const json& document, std::int32_t id) {
  for (const json& spec : Optional(document, "partition-specs")) {
    if (spec.at("spec-id") == id) return spec.at("fields");
  }
  return document.value("partition-spec", json::array());
}

}  // namespace lochan::iceberg

#include "table/iceberg/metadata/updates.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "table/iceberg/metadata/metadata.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

constexpr int kFirstPartitionFieldId = 1000;

void Raise(json& number, std::int64_t to) {
  number = std::max(number.is_null() ? to : number.get<std::int64_t>(), to);
}

// A table's schemas, partition specs or sort orders.
struct NumberedItems {
  const char* list;
  const char* id;
  const char* current;
  const char* noun;
  int first_id;
};
constexpr NumberedItems kSchemas{"schemas", "schema-id", "current-schema-id", "schema", 0};
constexpr NumberedItems kSpecs{"partition-specs", "spec-id", "default-spec-id", "partition spec", 0};
constexpr NumberedItems kOrders{"sort-orders", "order-id", "default-sort-order-id", "sort order", 1};

// As the id in an update, it stands for the item that the same commit has last added.
constexpr int kLastAdded = -1;

// Applies one commit's updates.
class Updater {
 public:
  Updater(json& document, std::int64_t millis)
      : document_(document), millis_(millis), log_size_(document.at("snapshot-log").size()) {}

  void Apply(const json& update) {
    const std::string action = update.at("action");
    if (ApplyToDefinition(action, update) || ApplyToSnapshots(action, update) || ApplyToRest(action, update))
      return;
    Fail(ErrorCode::kInvalidArgument, "lochan does not know the update {} of an Iceberg table.",
         Excerpt(action));
  }

  void Finish() {
    DropRemovedSnapshots();
    if (!has_removed_snapshots_) return;
    // Iceberg's own code would drop such a ref, though whoever expired the snapshot had not seen it.
    for (const auto& [name, ref] : document_.at("refs").items()) {
      if (FindSnapshot(ref.at("snapshot-id")) == nullptr)
        Fail(ErrorCode::kConflict,
             "Cannot remove snapshot {}, which {} names. Load the table, and try again.",
             ref.at("snapshot-id").dump(), Excerpt(name));
    }
  }

 private:
  bool ApplyToDefinition(std::string_view action, const json& update) {
    if (action == "add-schema") {
      AddSchema(update);
    } else if (action == "set-current-schema") {
      Choose(kSchemas, update.at("schema-id"));
    } else if (action == "remove-schemas") {
      Remove(kSchemas, update.at("schema-ids"));
    } else if (action == "add-spec") {
      AddSpec(update.at("spec"));
    } else if (action == "set-default-spec") {
      Choose(kSpecs, update.at("spec-id"));
    } else if (action == "remove-partition-specs") {
      Remove(kSpecs, update.at("spec-ids"));
    } else if (action == "add-sort-order") {
      AddSortOrder(update.at("sort-order"));
    } else if (action == "set-default-sort-order") {
      Choose(kOrders, update.at("sort-order-id"));
    } else {
      return false;
    }
    return true;
  }

  bool ApplyToSnapshots(std::string_view action, const json& update) {
    if (action == "add-snapshot") {
      AddSnapshot(update.at("snapshot"));
    } else if (action == "remove-snapshots") {
      removed_.merge(update.at("snapshot-ids").get<std::set<std::int64_t>>());
    } else if (action == "set-snapshot-ref") {
      SetRef(update);
    } else if (action == "remove-snapshot-ref") {
      document_["refs"].erase(update.at("ref-name").get<std::string>());
      if (update["ref-name"] == kMainBranch) document_["current-snapshot-id"] = -1;
    } else if (action == "set-statistics" || action == "set-partition-statistics") {
      const std::string list(action.substr(action.find('-') + 1));
      Replace(list, "snapshot-id", update.at(list).at("snapshot-id"), update[list]);
    } else if (action == "remove-statistics" || action == "remove-partition-statistics") {
      Replace(std::string(action.substr(action.find('-') + 1)), "snapshot-id", update.at("snapshot-id"), {});
    } else {
      return false;
    }
    return true;
  }

  bool ApplyToRest(std::string_view action, const json& update) {
    if (action == "assign-uuid") {
      document_["table-uuid"] = update.at("uuid").get<std::string>();
    } else if (action == "upgrade-format-version") {
      Upgrade(update.at("format-version"));
    } else if (action == "set-location") {
      document_["location"] = update.at("location").get<std::string>();
    } else if (action == "set-properties") {
      document_["properties"].update(update.at("updates").get<std::map<std::string, std::string>>());
    } else if (action == "remove-properties") {
      for (const std::string& key : update.at("removals").get<std::vector<std::string>>())
        document_["properties"].erase(key);
    } else if (action == "add-encryption-key") {
      Replace("encryption-keys", "key-id", update.at("encryption-key").at("key-id"),
              update["encryption-key"]);
    } else if (action == "remove-encryption-key") {
      Replace("encryption-keys", "key-id", update.at("key-id"), {});
    } else {
      return false;
    }
    return true;
  }

  int version() const { return document_.at("format-version"); }

  void Upgrade(int to) {
    if (to < version() || to > kNewestFormatVersion) {
      Fail(ErrorCode::kInvalidArgument, "Cannot take a table of format version {} to {}. Choose {} to {}.",
           version(), to, version(), kNewestFormatVersion);
    }
    document_["format-version"] = to;
  }

  // Removes the item of a list that has this key, and adds `item` unless that is null.
  void Replace(const std::string& list, const char* key, const json& value, const json& item) {
    if (item.is_null() && Optional(document_, list).is_null()) return;
    if (document_[list].is_null()) document_[list] = json::array();
    auto& items = document_[list].get_ref<json::array_t&>();
    std::erase_if(items, [&](const json& old) { return old.at(key) == value; });
    if (!item.is_null()) items.push_back(item);
  }

  bool Has(const NumberedItems& items, int id) const {
    return std::ranges::any_of(document_.at(items.list),
                               [&](const json& item) { return item.value(items.id, 0) == id; });
  }

  // As in Iceberg's own code, an item that the table has already is not added again, and one whose id is
  // taken gets the next.
  void Add(const NumberedItems& items, json item, const std::function<bool(const json&)>& is_same) {
    const int given = Optional(item, items.id).is_null() ? kLastAdded : item[items.id].get<int>();
    const bool is_free = given >= 0 && !Has(items, given);
    int next = items.first_id;
    for (const json& other : document_.at(items.list)) {
      const int id = other.value(items.id, 0);
      if (is_same(other)) {
        ids_[{items.list, kLastAdded}] = id;
        if (is_free) ids_[{items.list, given}] = id;
        return;
      }
      next = std::max(next, id == INT32_MAX ? id : id + 1);
    }
    item[items.id] = ids_[{items.list, kLastAdded}] = is_free ? given : next;
    document_[items.list].push_back(std::move(item));
  }

  int IdOf(const NumberedItems& items, int given) const {
    const auto found = ids_.find({items.list, given});
    return found != ids_.end() ? found->second : given;
  }

  void Choose(const NumberedItems& items, int given) {
    const int id = IdOf(items, given);
    if (!Has(items, id))
      Fail(ErrorCode::kInvalidArgument, "The table has no {} {}. Add it first.", items.noun, id);
    document_[items.current] = id;
  }

  void Remove(const NumberedItems& items, const std::set<int>& ids) {
    if (ids.contains(document_.at(items.current)))
      Fail(ErrorCode::kInvalidArgument, "Cannot remove the current {}. Choose another first.", items.noun);
    std::erase_if(document_[items.list].get_ref<json::array_t&>(),
                  [&](const json& item) { return ids.contains(item.value(items.id, 0)); });
  }

  void AddSchema(const json& update) {
    json schema = update.at("schema");
    schema["type"] = "struct";
    ForEachFieldId(schema, [&](const json& id) { Raise(document_["last-column-id"], id.get<int>()); });
    if (const json& last = Optional(update, "last-column-id"); !last.is_null())
      Raise(document_["last-column-id"], last.get<int>());
    Add(kSchemas, schema, std::bind_front(IsSameSchema, schema));
  }

  void AddSpec(json spec) {
    for (json& field : spec.at("fields")) {
      if (Optional(field, "field-id").is_null())
        field["field-id"] = document_.at("last-partition-id").get<std::int64_t>() + 1;
      Raise(document_["last-partition-id"], field["field-id"].get<int>());
    }
    Add(kSpecs, spec, [&](const json& other) { return other.at("fields") == spec["fields"]; });
  }

  // The id 0 is reserved for a table that is not sorted.
  void AddSortOrder(json order) {
    if (order.at("fields").empty()) {
      order["order-id"] = 0;
    } else if (Optional(order, "order-id") == 0) {
      order.erase("order-id");
    }
    Add(kOrders, order, [&](const json& other) { return other.at("fields") == order["fields"]; });
  }

  const json* FindSnapshot(std::int64_t id) {
    const json& snapshots = document_.at("snapshots");
    for (; indexed_ < snapshots.size(); ++indexed_)
      positions_[snapshots[indexed_].at("snapshot-id")] = indexed_;
    const auto found = positions_.find(id);
    return found == positions_.end() || removed_.contains(id) ? nullptr : &snapshots[found->second];
  }

  void AddSnapshot(json snapshot) {
    const std::int64_t id = snapshot.at("snapshot-id");
    if (removed_.contains(id)) DropRemovedSnapshots();
    if (FindSnapshot(id) != nullptr)
      Fail(ErrorCode::kInvalidArgument, "The table has a snapshot {} already. Choose another id.", id);
    if (const json& schema = Optional(snapshot, "schema-id"); !schema.is_null())
      snapshot["schema-id"] = IdOf(kSchemas, schema);
    if (version() >= 2) {
      const auto number = snapshot.value("sequence-number", std::int64_t{0});
      const auto last = document_.value("last-sequence-number", std::int64_t{0});
      if (number <= last && !Optional(snapshot, "parent-snapshot-id").is_null()) {
        Fail(ErrorCode::kConflict,
             "Cannot add snapshot with sequence number {} older than last sequence number {}.", number, last);
      }
      Raise(document_["last-sequence-number"], number);
    }
    if (version() >= 3) {
      const std::int64_t first = snapshot.at("first-row-id");
      const std::int64_t rows = snapshot.at("added-rows");
      if (const auto next = document_.value("next-row-id", std::int64_t{0}); first < next)
        Fail(ErrorCode::kConflict, "Cannot add a snapshot whose first-row-id {} is behind {}.", first, next);
      if (rows < 0 || first < 0 || rows > INT64_MAX - first)
        Fail(ErrorCode::kInvalidArgument, "A snapshot cannot have {} added-rows. Give a count.", rows);
      Raise(document_["next-row-id"], first + rows);
    }
    added_.insert(id);
    document_["snapshots"].push_back(std::move(snapshot));
  }

  // Removals are gathered, since some clients send an update for each snapshot. The specification drops the
  // log up to the last expired snapshot, so that no time is answered with a snapshot that was not current.
  void DropRemovedSnapshots() {
    if (removed_.empty()) return;
    const auto is_removed = [&](const json& node) {
      return removed_.contains(node.at("snapshot-id").get<std::int64_t>());
    };
    for (const char* key : {"snapshots", "statistics", "partition-statistics"}) {
      if (Optional(document_, key).is_array())
        std::erase_if(document_[key].get_ref<json::array_t&>(), is_removed);
    }
    auto& log = document_["snapshot-log"].get_ref<json::array_t&>();
    const auto end = std::find_if(log.rbegin(), log.rend(), is_removed).base();
    log_size_ -= std::min<std::size_t>(log_size_, end - log.begin());
    log.erase(log.begin(), end);
    removed_.clear();
    positions_.clear();
    indexed_ = 0;
    has_removed_snapshots_ = true;
  }

  void SetRef(json ref) {
    const std::string name = ref.at("ref-name");
    const std::int64_t id = ref.at("snapshot-id");
    const json* snapshot = FindSnapshot(id);
    if (snapshot == nullptr)
      Fail(ErrorCode::kInvalidArgument, "Cannot set {} to the unknown snapshot {}.", Excerpt(name), id);
    if (ref.at("type") != "branch" && (ref["type"] != "tag" || name == kMainBranch))
      Fail(ErrorCode::kInvalidArgument,
           "A ref is a 'branch' or a 'tag', and main is a branch. Mend its type.");
    ref.erase("action");
    ref.erase("ref-name");
    std::erase_if(ref.get_ref<json::object_t&>(), [](const auto& member) { return member.second.is_null(); });
    document_["refs"][name] = std::move(ref);
    if (name != kMainBranch || document_["current-snapshot-id"] == id) return;
    document_["current-snapshot-id"] = id;

    // Time travel goes by the log. It must be in order, whatever the writer's clock says, and must not have a
    // snapshot that was current only within this commit.
    auto& log = document_["snapshot-log"].get_ref<json::array_t&>();
    log.resize(log_size_);
    json millis = added_.contains(id) ? snapshot->at("timestamp-ms") : json(millis_);
    if (!log.empty()) Raise(millis, log.back().at("timestamp-ms"));
    log.push_back({{"timestamp-ms", millis}, {"snapshot-id", id}});
  }

  json& document_;
  const std::int64_t millis_;
  std::size_t log_size_;  // How many entries of the snapshot log are older than this commit.
  std::map<std::pair<std::string, int>, int> ids_;  // The ids that added items got, by list and given id.
  std::unordered_map<std::int64_t, std::size_t> positions_;  // Of the first `indexed_` snapshots, by id.
  std::size_t indexed_ = 0;
  std::set<std::int64_t> added_;
  std::set<std::int64_t> removed_;  // Still in the document.
  bool has_removed_snapshots_ = false;
};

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
  Updater updater(document, millis);
  for (const json& update : updates) updater.Apply(update);
  updater.Finish();
  document["last-updated-ms"] = millis;
  if (const json& log = document["snapshot-log"]; !log.empty())
    Raise(document["last-updated-ms"], log.back().at("timestamp-ms"));
  FitToVersion(document);
  return document;
}

std::vector<std::string> ExtendMetadataLog(json& document, const std::string& file, std::int64_t millis,
                                           std::int64_t most) {
  auto& log = document.at("metadata-log").get_ref<json::array_t&>();
  log.push_back({{"timestamp-ms", millis}, {"metadata-file", file}});
  const std::int64_t excess = std::max<std::int64_t>(0, std::ssize(log) - most);
  std::vector<std::string> dropped;
  for (const json& entry : std::span(log).first(excess)) dropped.push_back(entry.value("metadata-file", ""));
  log.erase(log.begin(), log.begin() + excess);
  return dropped;
}

bool IsSameSchema(const json& a, const json& b) {
  const auto identifiers = [](const json& schema) {
    const json& ids = Optional(schema, "identifier-field-ids");
    return ids.is_null() ? std::set<int>() : ids.get<std::set<int>>();
  };
  return a.at("fields") == b.at("fields") && identifiers(a) == identifiers(b);
}

void ForEachFieldId(json& type, const std::function<void(json& id)>& visit) {
  if (!type.is_object()) return;
  if (type.at("type") == "list") {
    visit(type.at("element-id"));
    ForEachFieldId(type.at("element"), visit);
  } else if (type["type"] == "map") {
    visit(type.at("key-id"));
    visit(type.at("value-id"));
    ForEachFieldId(type.at("key"), visit);
    ForEachFieldId(type.at("value"), visit);
  } else {
    for (json& field : type.at("fields")) visit(field.at("id"));
    for (json& field : type["fields"]) ForEachFieldId(field.at("type"), visit);
  }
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

#include "server/iceberg/view_updates.h"

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "server/iceberg/metadata_files.h"
#include "server/iceberg/validate.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg_server {
namespace {

using iceberg::Optional;

// As an id in an update, it stands for what the same commit has last added.
constexpr int kLastAddedId = -1;
constexpr int kUsualHistory = 10;

std::set<std::string> DialectsOf(const json& version) {
  std::set<std::string> dialects;
  for (const json& one : version.at("representations").get_ref<const json::array_t&>()) {
    if (one.at("type") != "sql") continue;
    one.at("sql").get<std::string>();
    const std::string dialect = Lower(one.at("dialect").get<std::string>());
    if (!dialects.insert(dialect).second)
      throw Failure(400, "Invalid view version: Cannot add multiple queries for dialect " + dialect,
                    "IllegalArgumentException");
  }
  return dialects;
}

class ViewUpdater {
 public:
  explicit ViewUpdater(json& view) : view_(view) {
    if (const json* current = Find("versions", "version-id", view.at("current-version-id")))
      dialects_before_ = DialectsOf(*current);
  }

  void Apply(const json& update) {
    const std::string action = update.at("action");
    if (action == "add-schema") {
      AddSchema(update.at("schema"));
    } else if (action == "add-view-version") {
      AddVersion(update.at("view-version"));
    } else if (action == "set-current-view-version") {
      Choose(update.at("view-version-id"));
    } else if (action == "set-location") {
      view_["location"] = update.at("location").get<std::string>();
    } else if (action == "set-properties") {
      view_["properties"].update(update.at("updates").get<std::map<std::string, std::string>>());
    } else if (action == "remove-properties") {
      for (const std::string& key : update.at("removals").get<std::vector<std::string>>()) {
        if (view_.contains("properties")) view_["properties"].erase(key);
      }
    } else if (action == "assign-uuid") {
      if (update.at("uuid") != view_.at("view-uuid"))
        Fail(ErrorCode::kInvalidArgument, "A view's UUID cannot change. Leave out assign-uuid.");
    } else if (action == "upgrade-format-version") {
      if (update.at("format-version") != 1)
        Fail(ErrorCode::kInvalidArgument,
             "Views have only format version 1. Leave out upgrade-format-version.");
    } else {
      Fail(ErrorCode::kInvalidArgument, "lochan does not know the update {} of an Iceberg view.",
           Excerpt(action));
    }
  }

  void Finish() {
    const json* current = Find("versions", "version-id", view_.at("current-version-id"));
    if (current == nullptr) Fail(ErrorCode::kInvalidArgument, "A view needs a current version. Add one.");
    if (!std::ranges::includes(DialectsOf(*current), dialects_before_) &&
        !EqualsIgnoreCase(PropertyIn(view_, "replace.drop-dialect.allowed"), "true")) {
      Fail(ErrorCode::kInvalidArgument,
           "Cannot replace view due to loss of view dialects. Give a query for each, or set "
           "'replace.drop-dialect.allowed'.");
    }
    if (!log_entry_.is_null()) view_["version-log"].push_back(log_entry_);
    ExpireVersions();
  }

 private:
  const json* Find(const char* list, const char* key, const json& id) const {
    for (const json& item : view_.at(list)) {
      if (item.at(key) == id) return &item;
    }
    return nullptr;
  }

  // Adds an item unless the view has its like, and returns its id.
  std::int64_t Add(const char* list, const char* key, std::int64_t first_id, json item,
                   const std::function<bool(const json&)>& is_same) {
    std::int64_t id = first_id;
    for (const json& other : view_.at(list)) {
      if (is_same(other)) return other.at(key);
      id = std::max<std::int64_t>(id, other.at(key).get<int>() + std::int64_t{1});
    }
    item[key] = id;
    view_[list].push_back(std::move(item));
    return id;
  }

  void AddSchema(json schema) {
    CheckSchema(schema);
    schema["type"] = "struct";
    last_schema_ = Add("schemas", "schema-id", 0, schema, std::bind_front(iceberg::IsSameSchema, schema));
  }

  void AddVersion(json version) {
    DialectsOf(version);
    version.at("timestamp-ms").get<std::int64_t>();
    version.at("summary").get<std::map<std::string, std::string>>();
    version.at("default-namespace").get<std::vector<std::string>>();
    if (version.at("schema-id") == kLastAddedId) version["schema-id"] = last_schema_;
    if (Find("schemas", "schema-id", version["schema-id"]) == nullptr)
      Fail(ErrorCode::kInvalidArgument, "Cannot add version with unknown schema: {}",
           version["schema-id"].dump());
    const auto is_same = [&](const json& other) {
      return std::ranges::all_of(
          Split("summary representations default-catalog default-namespace schema-id", ' '),
          [&](std::string_view key) { return Optional(other, key) == Optional(version, key); });
    };
    const std::size_t before = view_.at("versions").size();
    last_version_ =
        Add("versions", "version-id", std::max(version.at("version-id").get<int>(), 1), version, is_same);
    if (view_["versions"].size() > before) added_.insert(last_version_);
  }

  void Choose(std::int64_t given) {
    const std::int64_t id = given == kLastAddedId ? last_version_ : given;
    const json* version = Find("versions", "version-id", id);
    if (version == nullptr)
      Fail(ErrorCode::kInvalidArgument, "Cannot set current version to unknown version: {}", id);
    if (view_["current-version-id"] == id) return;
    view_["current-version-id"] = id;
    log_entry_ = {{"version-id", id},
                  {"timestamp-ms", added_.contains(id) ? version->at("timestamp-ms") : json(NowMillis())}};
  }

  // Keeps the current version and the newest others, and the log from after the last that is gone.
  void ExpireVersions() {
    const std::string given = PropertyIn(view_, "version.history.num-entries");
    const int wanted = given.empty() ? kUsualHistory : ParseNumber<int>(given).value_or(0);
    if (wanted <= 0)
      Fail(ErrorCode::kInvalidArgument, "'version.history.num-entries' must be positive. Mend it.");
    auto& versions = view_["versions"].get_ref<json::array_t&>();
    while (versions.size() > std::max<std::size_t>(wanted, added_.size())) {
      const auto age = [&](const json& version) {
        return version.at("version-id") == view_["current-version-id"]
                   ? INT64_MAX
                   : version["version-id"].get<std::int64_t>();
      };
      versions.erase(std::ranges::min_element(versions, {}, age));
    }
    auto& log = view_["version-log"].get_ref<json::array_t&>();
    const auto is_gone = [&](const json& entry) {
      return Find("versions", "version-id", entry.at("version-id")) == nullptr;
    };
    log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_gone).base());
  }

  json& view_;
  std::set<std::string> dialects_before_;
  std::int64_t last_schema_ = kLastAddedId;
  std::int64_t last_version_ = kLastAddedId;
  std::set<std::int64_t> added_;
  json log_entry_;
};

}  // namespace

json EmptyView(const std::string& location) {
  return {{"view-uuid", RandomUuid()}, {"format-version", 1},         {"location", location},
          {"schemas", json::array()},  {"versions", json::array()},   {"version-log", json::array()},
          {"current-version-id", -1},  {"properties", json::object()}};
}

json UpdatedView(json view, const json& updates) {
  ViewUpdater updater(view);
  for (const json& update : updates.get_ref<const json::array_t&>()) updater.Apply(update);
  updater.Finish();
  return view;
}

}  // namespace lochan::iceberg_server

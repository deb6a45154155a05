#include "catalog/iceberg_rest/iceberg_views.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/metadata/locate.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg_rest {
namespace {

constexpr int kLastAdded = -1;
constexpr const char* kLoadView = "GET /namespaces/{namespace}/views/{view}";

const json& ItemWithId(const json& list, const char* key, const json& id) {
  for (const json& item : list) {
    if (item.at(key) == id) return item;
  }
  Fail(ErrorCode::kCorrupt, "A view's metadata lacks its {} {}. Create the view again.", key, id.dump());
}

json SchemaOfView(const View& view) {
  constexpr int kNewestFormat = 3;
  std::vector<Field> columns;
  std::ranges::transform(view.columns, std::back_inserter(columns), iceberg::AsIcebergColumn);
  const json empty = {{"schemas", json::array()}, {"current-schema-id", -1}, {"last-column-id", 0}};
  iceberg::Updates updates;
  iceberg::AddColumnUpdates(empty, kNewestFormat, columns, iceberg::OldRows::kGo, updates);
  return updates.front().at("schema");
}

// An engine that does not find its own dialect runs the first. The id in the summary makes each version new:
// Java's catalogs do not add a version that they have, and then refuse to choose "the last added".
json VersionOfView(const View& view) {
  Options::Map summary = PropertiesOfView(view);
  summary["lochan.id"] = RandomUuid();
  return {{"version-id", 1},
          {"timestamp-ms", NowMillis()},
          {"schema-id", 0},
          {"summary", summary},
          {"default-namespace", LevelsOf(view.database)},
          {"representations",
           {{{"type", "sql"}, {"dialect", "none"}, {"sql", kQueryForOtherEngines}},
            {{"type", "sql"}, {"dialect", kOwnDialect}, {"sql", view.query}}}}};
}

View ViewFromMetadata(const TableName& name, const json& metadata) {
  const json& version = ItemWithId(metadata.at("versions"), "version-id", metadata.at("current-version-id"));
  std::map<std::int32_t, Value> defaults;
  View view{.name = name,
            .columns = iceberg::ParseSchema(
                ItemWithId(metadata.at("schemas"), "schema-id", version.at("schema-id")), defaults),
            .comment = rest::TextMap(metadata, "properties")["comment"],
            .dialect = "",
            .database = Join(version.at("default-namespace").get<std::vector<std::string>>(), ".")};
  if (!rest::TextIn(version, "default-catalog").empty()) view.obstacle = "it reads another catalog";
  const std::string names = rest::TextMap(metadata, "properties")["spark.query-column-names"];
  if (!names.empty()) view.query_columns = std::ranges::to<std::vector<std::string>>(Split(names, ','));
  for (const json& one : version.at("representations")) {
    if (one.at("type") != "sql" || one.at("sql") == kQueryForOtherEngines) continue;
    const std::string dialect = Lower(one.at("dialect").get<std::string>());
    if (dialect != kOwnDialect) view.serves_other_engines = true;
    if (dialect != kOwnDialect && !view.dialect.empty()) continue;
    view.dialect = dialect;
    view.query = one.at("sql");
  }
  ReadViewProperties(rest::TextMap(version, "summary"), view);
  return view;
}

class IcebergViews final : public ViewStore {
 public:
  explicit IcebergViews(IcebergApi& api) : api_(api) {}

  std::vector<std::string> List(const std::string& database) override {
    constexpr const char* kEndpoint = "GET /namespaces/{namespace}/views";
    std::vector<std::string> names;
    if (!api_.Has(kEndpoint)) return names;
    try {
      api_.ForEachItem({"list the views of " + database, kEndpoint, {database}}, "identifiers",
                       [&](const json& identifier) { names.push_back(identifier.at("name")); });
    } catch (const rest::Rejection& rejection) {
      if (rejection.type != "NoSuchNamespaceException") throw;  // `default` need not be stored.
    }
    return names;
  }

  std::optional<View> Find(const TableName& name) override {
    if (!api_.Has(kLoadView)) return std::nullopt;
    return api_.Find({"look up " + name.ToString(), kLoadView, name}).transform([&](const json& reply) {
      return api_.client().Reading([&] { return ViewFromMetadata(name, reply.at("metadata")); });
    });
  }

  bool Create(const View& view) override {
    json body = {{"name", view.name.table},
                 {"schema", SchemaOfView(view)},
                 {"view-version", VersionOfView(view)},
                 {"properties", json::object()}};
    if (!view.comment.empty()) body["properties"]["comment"] = view.comment;
    try {
      api_.Send({"create " + view.name.ToString(), "POST /namespaces/{namespace}/views", view.name, body});
      return true;
    } catch (const rest::Rejection& rejection) {
      if (rejection.status != 409) throw;
      return false;
    }
  }

  void Replace(const View& view) override {
    json version = VersionOfView(view);
    const json schema = SchemaOfView(view);
    const json old = api_.Send({"look up " + view.name.ToString(), kLoadView, view.name});
    // Java's catalogs do not count a schema that the view has had before as "the last added".
    version["schema-id"] = api_.client().Reading([&]() -> json {
      for (const json& other : old.at("metadata").at("schemas")) {
        if (iceberg::IsSameSchema(other, schema)) return other.at("schema-id");
      }
      return kLastAdded;
    });
    const json updates = {{{"action", "add-schema"}, {"schema", schema}},
                          {{"action", "add-view-version"}, {"view-version", version}},
                          {{"action", "set-current-view-version"}, {"view-version-id", kLastAdded}},
                          view.comment.empty()
                              ? json{{"action", "remove-properties"}, {"removals", json::array({"comment"})}}
                              : json{{"action", "set-properties"}, {"updates", {{"comment", view.comment}}}}};
    api_.Send({"replace " + view.name.ToString(),
               "POST /namespaces/{namespace}/views/{view}",
               view.name,
               {{"requirements", json::array()}, {"updates", updates}}});
  }

  void Drop(const TableName& name) override {
    api_.Find({"drop " + name.ToString(), "DELETE /namespaces/{namespace}/views/{view}", name});
  }

 private:
  IcebergApi& api_;
};

}  // namespace

View ReadViewFile(const TableName& name, Storage& storage, const std::string& path) {
  const std::string text = iceberg::UnpackedMetadata(iceberg::ReadRequired(storage, path));
  try {
    return ViewFromMetadata(name, ParseJson(text));
  } catch (const json::exception&) {
    Fail(ErrorCode::kCorrupt, "{}, the metadata of the view {}, is damaged. Restore that file.", path,
         name.ToString());
  }
}

std::unique_ptr<ViewStore> MakeIcebergViews(IcebergApi& api) { return std::make_unique<IcebergViews>(api); }

}  // namespace lochan::iceberg_rest

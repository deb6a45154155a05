#include "catalog/paimon_rest/rest_views.h"

#include "base/errors.h"

namespace lochan::rest {
namespace {

constexpr int kNotImplemented = 501;

std::string PathOfView(const TableName& name) {
  return DatabasePath(name.database) + "/views/" + FormEncode(name.table);
}

class RestViews final : public ViewStore {
 public:
  explicit RestViews(Api& api) : api_(api) {}

  std::vector<std::string> List(const std::string& database) override {
    std::vector<std::string> names;
    try {
      api_.ForEachItem(Call::Get("list the views of " + database, DatabasePath(database) + "/views"), "views",
                       [&](const json& name) { names.push_back(name); });
    } catch (const Rejection& rejection) {
      // The database `default` need not be stored.
      if (rejection.status != kNotImplemented && rejection.status != 404) throw;
    }
    return names;
  }

  std::optional<View> Find(const TableName& name) override {
    return SchemaOf(name).transform(
        [&](const json& schema) { return api_.Reading([&] { return ViewFromJson(name, schema); }); });
  }

  bool Create(const View& view) override {
    try {
      api_.Send(Call::Post("create " + view.name.ToString(), DatabasePath(view.name.database) + "/views",
                           {{"identifier", IdentifierOf(view.name)}, {"schema", ViewToJson(view)}},
                           Call::Repeat::kUnsafe));
      return true;
    } catch (const Rejection& rejection) {
      if (rejection.status != 409) throw;
      return false;
    }
  }

  void Replace(const View& view) override {
    const json wanted = ViewToJson(view);
    const std::optional<View> old = Find(view.name);
    if (!old || ViewToJson(*old)["fields"] != wanted["fields"]) return DropAndCreate(view, old);
    json changes = {{{"action", "updateDialect"}, {"dialect", kOwnDialect}, {"query", view.query}},
                    {{"action", "updateComment"}, {"comment", wanted["comment"]}}};
    for (const auto& [key, value] : PropertiesOfView(view))
      changes.push_back({{"action", "setOption"}, {"key", key}, {"value", value}});
    api_.Send(Call::Post("replace " + view.name.ToString(), PathOfView(view.name), {{"changes", changes}},
                         Call::Repeat::kSafe));
  }

  void Drop(const TableName& name) override {
    api_.Find(Call::Delete("drop " + name.ToString(), PathOfView(name)));
  }

 private:
  std::optional<json> SchemaOf(const TableName& name) {
    try {
      return api_.Find(Call::Get("look up " + name.ToString(), PathOfView(name)))
          .transform([](const json& reply) { return Member(reply, "schema", json()); });
    } catch (const Rejection& rejection) {
      if (rejection.status != kNotImplemented) throw;
      return std::nullopt;
    }
  }

  // If the catalog refuses the new view, the old one is put back.
  void DropAndCreate(const View& view, const std::optional<View>& old) {
    Drop(view.name);
    try {
      if (Create(view)) return;
    } catch (const Rejection&) {
      if (old) Create(*old);
      throw;
    }
    Fail(ErrorCode::kAlreadyExists, "Another job took the name {} meanwhile. Run the statement again.",
         view.name.ToString());
  }

  Api& api_;
};

}  // namespace

json ViewToJson(const View& view) {
  TableSchema schema{view.columns};
  schema.AssignFieldIds();
  return {{"fields", schema.ToJson().at("fields")},
          {"query", kQueryForOtherEngines},
          {"dialects", {{kOwnDialect, view.query}}},
          {"comment", view.comment.empty() ? json() : json(view.comment)},
          {"options", PropertiesOfView(view)}};
}

View ViewFromJson(const TableName& name, const json& schema) {
  View view{name, SchemaFromJson({{"fields", schema.at("fields")}}).fields, TextIn(schema, "comment")};
  const Options::Map dialects = TextMap(schema, "dialects");
  view.serves_other_engines = dialects.size() != 1 || !dialects.contains(kOwnDialect);
  if (dialects.contains(kOwnDialect)) {
    view.query = dialects.at(kOwnDialect);
    ReadViewProperties(TextMap(schema, "options"), view);
  } else {
    view.query = schema.at("query");
    view.dialect = dialects.empty() ? "another engine" : dialects.begin()->first;
  }
  return view;
}

std::unique_ptr<ViewStore> MakeRestViews(Api& api) { return std::make_unique<RestViews>(api); }

}  // namespace lochan::rest

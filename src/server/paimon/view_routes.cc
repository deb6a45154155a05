#include <mutex>

#include "base/clock.h"
#include "base/encoding/json.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/view_files.h"
#include "server/paimon/routes.h"

// A view's file holds the reply to GetView(), without the name.

namespace lochan::server {
namespace {

// Changes to one view must not overtake each other, and they are rare.
std::unique_lock<std::mutex> LockViews() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

std::optional<json> FindView(const Call& call, const TableName& name) {
  if (!IsValidName(name.table) || !IsValidDatabaseName(name.database)) return std::nullopt;
  const std::optional<std::string> text = call.home.storage()->ReadAll(ViewPath(call.home.warehouse(), name));
  if (!text) return std::nullopt;
  json view = ParseJson(*text);
  view["name"] = name.table;
  for (const char* who : {"owner", "createdBy", "updatedBy"}) view[who] = "";  // Flink fails on a null.
  return view;
}

json RequireView(const Call& call, const TableName& name) {
  if (std::optional<json> view = FindView(call, name)) return std::move(*view);
  throw Failure(404, Format("There is no view {}.", Excerpt(name.ToString())), "VIEW", name.ToString());
}

TableName NameIn(const json& identifier) { return {identifier.at("database"), identifier.at("object")}; }

void StoreNewView(const Call& call, const TableName& name, json view) {
  call.RequireDatabase(name.database);
  CheckName("view", name.table);
  view.erase("name");
  if (call.home.catalog().FindTable(name) ||
      !call.home.storage()->Create(ViewPath(call.home.warehouse(), name), view.dump(2)))
    throw Failure(409, Format("A table or a view is named {} already.", name.ToString()), "VIEW",
                  name.ToString());
}

void ApplyViewChange(const json& change, json& schema) {
  const std::string action = change.at("action");
  if (action == "setOption") {
    schema["options"][change.at("key").get<std::string>()] = change.at("value").get<std::string>();
  } else if (action == "removeOption") {
    schema["options"].erase(change.at("key").get<std::string>());
  } else if (action == "updateComment") {
    schema["comment"] = Member(change, "comment", json());
  } else if (action == "addDialect" || action == "updateDialect" || action == "dropDialect") {
    const std::string dialect = change.at("dialect");
    const bool exists = schema["dialects"].contains(dialect);
    if (exists == (action == "addDialect"))
      throw Failure(exists ? 409 : 404,
                    Format("The view has {} dialect {}.", exists ? "the" : "no", Excerpt(dialect)), "DIALECT",
                    dialect);
    schema["dialects"].erase(dialect);
    if (action != "dropDialect") schema["dialects"][dialect] = change.at("query").get<std::string>();
  } else {
    Fail(ErrorCode::kUnsupported, "lochan's server lacks the change {} to a view. Leave that out.",
         Excerpt(action));
  }
}

json PageOfViews(const Call& call, const char* key, bool details) {
  const std::string database = call.RequireDatabase(call.names[0]).name;
  const std::string pattern = call.Parameter("viewNamePattern");
  const std::vector<std::string> names = ViewFiles(call.home.warehouse(), call.home.storage()).List(database);
  return PageOf(call, key, names, [&](const std::string& name) -> json {
    if (!Matches(pattern, name)) return {};
    return details ? FindView(call, {database, name}).value_or(json()) : json(name);
  });
}

}  // namespace

void RefuseNameOfView(const Call& call, const TableName& name) {
  if (FindView(call, name))
    throw Failure(409, Format("{} is the name of a view.", name.ToString()), "TABLE", name.ToString());
}

json ListViews(const Call& call) { return PageOfViews(call, "views", false); }

json ListViewDetails(const Call& call) { return PageOfViews(call, "viewDetails", true); }

json GetView(const Call& call) { return RequireView(call, {call.names[0], call.names[1]}); }

json CreateView(const Call& call) {
  const json& given = call.body.at("schema");
  const json schema = {{"fields", given.at("fields").get<std::vector<json>>()},
                       {"query", given.at("query").get<std::string>()},
                       {"dialects", rest::TextMap(given, "dialects")},
                       {"comment", Member(given, "comment", json())},
                       {"options", rest::TextMap(given, "options")}};
  StoreNewView(
      call, {call.names[0], call.body.at("identifier").at("object")},
      {{"id", RandomUuid()}, {"schema", schema}, {"createdAt", NowMillis()}, {"updatedAt", NowMillis()}});
  return {};
}

json AlterView(const Call& call) {
  const auto lock = LockViews();
  const TableName name{call.names[0], call.names[1]};
  json view = RequireView(call, name);
  for (const json& change : call.body.at("changes")) ApplyViewChange(change, view["schema"]);
  view["updatedAt"] = NowMillis();
  view.erase("name");
  call.home.storage()->Write(ViewPath(call.home.warehouse(), name), view.dump(2));
  return {};
}

json RenameView(const Call& call) {
  const auto lock = LockViews();
  const TableName from = NameIn(call.body.at("source"));
  StoreNewView(call, NameIn(call.body.at("destination")), RequireView(call, from));
  call.home.storage()->Delete(ViewPath(call.home.warehouse(), from));
  return {};
}

json DropView(const Call& call) {
  const auto lock = LockViews();
  const TableName name{call.names[0], call.names[1]};
  RequireView(call, name);
  call.home.storage()->Delete(ViewPath(call.home.warehouse(), name));
  return {};
}

}  // namespace lochan::server

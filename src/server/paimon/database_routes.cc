#include "base/errors.h"
#include "base/text.h"
#include "server/paimon/routes.h"
#include "sql/statements/execute.h"

namespace lochan::server {

// If the client's `warehouse` is a path, it must be this server's warehouse. Any plain name is accepted.
json GetConfig(const Call& call) {
  const std::string asked = call.Parameter("warehouse");
  if (asked.contains('/') && NormalizeLocation(asked) != call.session.warehouse()) {
    Fail(ErrorCode::kInvalidArgument, "This catalog's warehouse is {}, and not {}. Leave out --warehouse.",
         call.session.warehouse(), Excerpt(asked));
  }
  const json overrides = call.caller.may_write ? json::object() : json{{rest::kReadOnly, "true"}};
  return {{"defaults", call.shared.defaults}, {"overrides", overrides}};
}

json ListDatabases(const Call& call) {
  const std::string pattern = call.Parameter("databaseNamePattern");
  return PageOf(call, "databases", call.session.catalog().ListDatabases(),
                [&](const std::string& name) { return Matches(pattern, name) ? json(name) : json(); });
}

json CreateDatabase(const Call& call) {
  Database database{call.body.at("name")};
  CheckName("database", database.name);
  for (const auto& [key, value] : rest::TextMap(call.body, "options")) {
    if (key != "comment")
      Fail(ErrorCode::kUnsupported, "A database has no option {}, only 'comment'. Leave it out.",
           Excerpt(key));
    database.comment = value;
  }
  if (call.session.catalog().CreateDatabase(database)) return {};
  throw Failure(409, Format("Database {} exists already.", database.name), "DATABASE", database.name);
}

json GetDatabase(const Call& call) {
  const Database database = call.RequireDatabase(call.names[0]);
  json options = json::object();
  if (!database.comment.empty()) options["comment"] = database.comment;
  return {{"id", database.name}, {"name", database.name}, {"location", call.session.LocationOf(database)},
          {"createdAt", 0},      {"updatedAt", 0},        {"options", options}};
}

// Flink and Spark ask for views and functions whenever they list, or miss, a table or a function.
json ListViews(const Call& call) {
  call.RequireDatabase(call.names[0]);
  return {{"views", json::array()}};
}

json GetView(const Call& call) {
  const std::string name = call.names[0] + "." + call.names[1];
  throw Failure(404, Format("There is no view {}.", Excerpt(name)), "VIEW", name);
}

json ListFunctions(const Call& call) {
  call.RequireDatabase(call.names[0]);
  return {{"functions", json::array()}};
}

json GetFunction(const Call& call) {
  const std::string name = call.names[0] + "." + call.names[1];
  throw Failure(404, Format("There is no function {}.", Excerpt(name)), "FUNCTION", name);
}

// The protocol has no CASCADE, so a request cannot say that the tables are meant to go too.
json DropDatabase(const Call& call) {
  const std::string name = call.RequireDatabase(call.names[0]).name;
  if (const std::vector<std::string> tables = call.session.catalog().ListTables(name); !tables.empty())
    Fail(ErrorCode::kInvalidArgument, "Database {} still has tables: {}. Drop them first.", name,
         JoinSome(tables));
  Execute(call.session, statement::DropDatabase{.name = name});
  return {};
}

}  // namespace lochan::server

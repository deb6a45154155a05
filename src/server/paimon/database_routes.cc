#include "base/errors.h"
#include "base/text.h"
#include "server/paimon/routes.h"
#include "sql/statements/execute.h"

namespace lochan::server {

json GetConfig(const Call& call) {
  call.CheckWarehouse(call.home.warehouse());
  return {{"defaults", call.defaults}, {"overrides", call.Overrides()}};
}

json ListDatabases(const Call& call) {
  const std::string pattern = call.Parameter("databaseNamePattern");
  return PageOf(call, "databases", call.home.catalog().ListDatabases(), [&](const std::string& name) {
    // Paimon has no nested databases.
    return !name.contains('.') && Matches(pattern, name) ? json(name) : json();
  });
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
  if (call.home.catalog().CreateDatabase(database)) return {};
  throw Failure(409, Format("Database {} exists already.", database.name), "DATABASE", database.name);
}

json GetDatabase(const Call& call) {
  const Database database = call.RequireDatabase(call.names[0]);
  json options = json::object();
  if (!database.comment.empty()) options["comment"] = database.comment;
  return {{"id", database.name}, {"name", database.name}, {"location", call.home.LocationOf(database)},
          {"createdAt", 0},      {"updatedAt", 0},        {"options", options}};
}

// Flink and Spark ask for functions whenever they list or miss one.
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
  if (const std::vector<std::string> tables = call.home.catalog().ListTables(name); !tables.empty())
    Fail(ErrorCode::kInvalidArgument, "Database {} still has tables: {}. Drop them first.", name,
         JoinSome(tables));
  Execute(call.session, statement::DropDatabase{.name = name});
  return {};
}

}  // namespace lochan::server

#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "catalog/lock_policy.h"
#include "server/paimon/routes.h"
#include "server/paimon/table_entry.h"
#include "session/table_location.h"
#include "sql/statements/execute.h"

namespace lochan::server {
namespace {

json PageOfTables(const Call& call, const char* key, bool details) {
  const std::string database = call.RequireDatabase(call.names[0]).name;
  const std::string pattern = call.Parameter("tableNamePattern");
  const std::string type = call.Parameter("tableType");
  return PageOf(call, key, call.home.catalog().ListTables(database), [&](const std::string& name) -> json {
    if (!Matches(pattern, name)) return {};
    if (!details && type.empty()) return name;
    const std::optional<TableDefinition> table = call.home.catalog().FindTable({database, name});
    if (!table || (!type.empty() && TypeOf(*table) != type)) return {};
    return details ? Describe(call, {*table}) : json(name);
  });
}

TableDefinition WholeTable(Target target, std::string_view verb) {
  if (!target.branch.empty())
    Fail(ErrorCode::kUnsupported, "lochan's server cannot {} a branch. Name the table itself.", verb);
  return std::move(target.table);
}

}  // namespace

json ListTables(const Call& call) { return PageOfTables(call, "tables", false); }

json ListTableDetails(const Call& call) { return PageOfTables(call, "tableDetails", true); }

json ListAllTables(const Call& call) {
  std::map<std::string, TableName> tables;
  for (const std::string& database : call.home.catalog().ListDatabases()) {
    if (database.contains('.') || !Matches(call.Parameter("databaseNamePattern"), database)) continue;
    for (const std::string& table : call.home.catalog().ListTables(database)) {
      const TableName name{database, table};
      if (Matches(call.Parameter("tableNamePattern"), table)) tables.emplace(name.ToString(), name);
    }
  }
  return PageOf(call, "tables", std::ranges::to<std::vector>(std::views::keys(tables)),
                [&](const std::string& name) { return rest::IdentifierOf(tables.at(name)); });
}

json GetTable(const Call& call) { return Describe(call, call.RequireTable()); }

json GetTableById(const Call& call) {
  const std::string& id = call.names[0];
  for (const TableDefinition& table : call.home.catalog().AllTables()) {
    if (table.id == id) return Describe(call, {table});
  }
  throw Failure(404, Format("No table has the id {}.", Excerpt(id)), "TABLE", id);
}

// No credentials are vended for an external table: it may share its directory, and access to that is for its
// owner to grant.
json GetToken(const Call& call) {
  const TableDefinition table = call.RequireTable().table;
  if (!call.shared.vendor)
    Fail(ErrorCode::kUnsupported,
         "This server vends no credentials. Use your own, or start it with --vend-role.");
  if (table.external || !IsWithin(ParentOf(table.location), call.home.warehouse())) {
    throw Failure(403, Format("{} is external, so the catalog has no credentials for it. Use your own.",
                              table.name.ToString()));
  }
  const TemporaryKeys keys = call.Vend(call.home, table.location);
  return {{"token", keys.options}, {"expiresAtMillis", keys.expires_millis}};
}

json RenameTable(const Call& call) {
  const json& source = call.body.at("source");
  const json& destination = call.body.at("destination");
  const TableName from =
      WholeTable(call.RequireTable(source.at("database"), source.at("object")), "rename").name;
  const TableName to{call.RequireDatabase(destination.at("database")).name, destination.at("object")};
  RefuseNameOfView(call, to);
  try {
    Execute(call.session, statement::RenameTable{{from.database, from.table}, {to.database, to.table}, true});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kAlreadyExists || !call.home.catalog().FindTable(to)) throw;
    throw Failure(409, Format("Table {} exists already.", to.ToString()), "TABLE", to.ToString());
  }
  return {};
}

json DropTable(const Call& call) {
  const TableName name = WholeTable(call.RequireTable(), "drop").name;
  Execute(call.session, statement::DropTable{{name.database, name.table}, true});
  return {};
}

}  // namespace lochan::server

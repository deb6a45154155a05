// The routes that concern only the names of tables and views, which share one namespace.

#include "base/format.h"
#include "base/text.h"
#include "server/iceberg/routes.h"
#include "session/table_location.h"

namespace lochan::iceberg_server {
namespace {

Answer ListNames(const Call& call, Type type) {
  const std::string database = call.RequireNamespace(call.Namespace()).name;
  const json levels = LevelsOf(database);
  return PageOf(call, "identifiers", call.entries().NamesIn(database, type),
                [&](const std::string& name) { return json{{"namespace", levels}, {"name", name}}; });
}

Answer Rename(const Call& call, Type type) {
  const TableName from = NameIn(call.body.at("source"));
  const TableName to = NameIn(call.body.at("destination"));
  const auto check = [&] {
    call.Require(from, type);
    call.RequireNamespace(to.database);
    CheckName(Lower(NounOf(type)), to.table);
    const bool changes_only_case = from.database == to.database && EqualsIgnoreCase(from.table, to.table);
    if (const std::optional<Type> other = changes_only_case ? std::nullopt : call.FindNamesake(to)) {
      throw Failure(
          409,
          Format("Cannot rename {} to {}. {} already exists", from.ToString(), to.ToString(), NounOf(*other)),
          "AlreadyExistsException");
    }
  };
  check();
  if (from == to) return {};
  if (const std::optional<TableDefinition> table = call.entries().Find(from))
    ReserveLocation(call.home, *table);
  call.catalog.Transaction([&] {
    check();
    if (!call.entries().Rename(from, to))
      throw Failure(409, Format("{} already exists: {}", NounOf(type), to.ToString()),
                    "AlreadyExistsException");
  });
  return {};
}

}  // namespace

Answer ListTables(const Call& call) { return ListNames(call, Type::kTable); }
Answer ListViews(const Call& call) { return ListNames(call, Type::kView); }
Answer RenameTable(const Call& call) { return Rename(call, Type::kTable); }
Answer RenameView(const Call& call) { return Rename(call, Type::kView); }

Answer TableExists(const Call& call) {
  call.Require(call.Name(), Type::kTable);
  return {};
}

Answer ViewExists(const Call& call) {
  call.Require(call.Name(), Type::kView);
  return {};
}

}  // namespace lochan::iceberg_server

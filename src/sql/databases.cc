#include <fnmatch.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "sql/execute.h"
#include "sql/results.h"

namespace lochan {
namespace {

// Spark's patterns: `*` is any text and `|` separates choices. SQL's `%` is taken too.
Result ListNames(std::string column, const std::vector<std::string>& names,
                 const std::optional<std::string>& pattern) {
  std::string glob = Lower(pattern.value_or("*"));
  std::ranges::replace(glob, '%', '*');
  Rows rows;
  for (const std::string& name : names) {
    const auto matches = [&](std::string_view choice) {
      return fnmatch(std::string(choice).c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(Split(glob, '|'), matches)) rows.push_back({name});
  }
  return RowsResult({{std::move(column)}}, rows);
}

}  // namespace

Result Execute(Session& session, const statement::CreateDatabase& create) {
  CheckName("database", create.name);
  if (session.catalog().CreateDatabase({create.name, create.comment})) {
    return session.dry_run() ? DryRunResult("create database " + create.name) : Result();
  }
  if (create.if_not_exists) return {};
  Fail(ErrorCode::kAlreadyExists, "Database {} exists already. Add IF NOT EXISTS to accept that.",
       create.name);
}

Result Execute(Session& session, const statement::DropDatabase& drop) {
  CheckName("database", drop.name);
  if (drop.name == kDefaultDatabase)
    Fail(ErrorCode::kInvalidArgument, "The database default always exists. Drop its tables instead.");
  if (drop.if_exists && !session.catalog().FindDatabase(drop.name)) return {};
  const Database database = session.RequireDatabase(drop.name);
  std::vector<std::string> tables = session.catalog().ListTables(drop.name);
  if (!tables.empty() && !drop.cascade) {
    Fail(ErrorCode::kInvalidArgument, "Database {} still has tables: {}. Drop them first, or add CASCADE.",
         drop.name, JoinSome(tables));
  }
  // A table that adopted another's directory must go before that one.
  std::ranges::stable_partition(
      tables, [&](const std::string& table) { return session.RequireTable({drop.name, table}).external; });
  std::string notes;
  for (const std::string& table : tables) {
    const std::string note = Execute(session, statement::DropTable{{drop.name, table}, true}).note;
    if (!note.empty()) notes += note + "\n";
  }
  session.catalog().DropDatabase(drop.name);
  if (EqualsIgnoreCase(session.current_database(), drop.name)) session.Use(std::string(kDefaultDatabase));
  if (session.dry_run()) return {.note = notes + DryRunResult("drop database " + drop.name).note};
  if (session.has_warehouse())
    session.storage()->RemoveDirectory(session.LocationOf(database), Storage::Removal::kIfEmpty);
  return {.note = std::string(Trim(notes))};
}

Result Execute(Session& session, const statement::ShowDatabases& show) {
  return ListNames("database", session.catalog().ListDatabases(), show.pattern);
}

Result Execute(Session& session, const statement::DescribeDatabase& describe) {
  const Database database = session.RequireDatabase(describe.name);
  return RowsResult(
      {{"database"}, {"location"}, {"comment"}},
      {{database.name, TextOrNull(session.LocationOf(database)), TextOrNull(database.comment)}});
}

Result Execute(Session& session, const statement::Use& use) {
  session.Use(session.RequireDatabase(use.name).name);
  return {};
}

Result Execute(Session& session, const statement::ShowTables& show) {
  const Database database =
      session.RequireDatabase(show.database.empty() ? session.current_database() : show.database);
  return ListNames("table", session.catalog().ListTables(database.name), show.pattern);
}

}  // namespace lochan

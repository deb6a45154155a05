#include <fnmatch.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "session/table_location.h"
#include "sql/statements/drop_table.h"
#include "sql/statements/execute.h"
#include "table/results.h"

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
  std::vector<TableDefinition> dropped;
  dropped.reserve(tables.size());
  for (const std::string& table : tables)
    dropped.push_back(session.RequireTable({drop.name, table}, Session::Unfinished::kAccept));

  // Before dropping any table, check that none holds the files of a table in another database.
  std::vector<TableDefinition> others = dropped.empty() ? dropped : session.catalog().AllTables();
  std::erase_if(
      others, [&](const TableDefinition& table) { return EqualsIgnoreCase(table.name.database, drop.name); });
  std::ranges::sort(others, {}, &TableDefinition::location);
  for (const TableDefinition& table : dropped) {
    const auto starts_alike = [&](const TableDefinition& other) {
      return other.location.starts_with(table.location);
    };
    const auto first = std::ranges::lower_bound(others, table.location, {}, &TableDefinition::location);
    if (OwnsFiles(session, table))
      CheckSoleUser({first, std::find_if_not(first, others.end(), starts_alike)}, table);
  }
  // Drop external tables first: one may have adopted the directory of a managed table.
  std::ranges::stable_partition(dropped, &TableDefinition::external);
  std::string notes;
  for (const TableDefinition& table : dropped) {
    if (std::string note; DropTable(session, table, note) && !note.empty()) notes += note + "\n";
  }

  ClearRemainsIn(session, database);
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

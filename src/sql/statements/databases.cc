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

// At any depth.
std::vector<std::string> DatabasesInside(Catalog& catalog, const std::string& outer) {
  if (!catalog.traits().nests_databases) return {};
  std::vector<std::string> names = catalog.ListDatabases();
  std::erase_if(names, [&](const std::string& name) { return !Lower(name).starts_with(Lower(outer) + "."); });
  return names;
}

}  // namespace

Result Execute(Session& session, const statement::CreateDatabase& create) {
  const auto [home, name] = session.Resolve(create.name);
  if (const std::string outer = OuterDatabaseOf(name);
      !outer.empty() && !home.catalog().FindDatabase(outer)) {
    Fail(ErrorCode::kNotFound,
         "Cannot create {}: there is no database or attached catalog {}. Create or ATTACH that first.",
         create.name, home.FullName(outer));
  }
  if (Lower(create.name) == home.name())
    Fail(ErrorCode::kAlreadyExists, "A catalog is attached as {}. Choose another name.", create.name);
  if (home.catalog().CreateDatabase({name, create.comment})) {
    return session.dry_run() ? DryRunResult("create database " + create.name) : Result();
  }
  if (create.if_not_exists) return {};
  Fail(ErrorCode::kAlreadyExists, "Database {} exists already. Add IF NOT EXISTS to accept that.",
       create.name);
}

Result Execute(Session& session, const statement::DropDatabase& drop) {
  const auto [home, name] = session.Resolve(drop.name);
  Catalog& catalog = home.catalog();
  if (Lower(drop.name) == home.name())
    Fail(ErrorCode::kInvalidArgument, "{0} is an attached catalog. Write DETACH {0}.", drop.name);
  if (name == kDefaultDatabase)
    Fail(ErrorCode::kInvalidArgument, "The database default always exists. Drop its tables instead.");
  if (drop.if_exists && !catalog.FindDatabase(name)) return {};
  const Database database = home.RequireDatabase(name);
  if (const std::vector<std::string> inner = DatabasesInside(catalog, name); !inner.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Database {} still has databases inside it: {}. Drop them first.",
         drop.name, JoinSome(inner));
  }
  std::vector<View> views;
  for (const std::string& listed : home.ListViews(name)) {
    std::optional<View> view = home.FindView({name, listed});
    if (view && (view->serves_other_engines || !drop.cascade)) {
      Fail(ErrorCode::kInvalidArgument, "Database {} still has views, such as {}. {}", drop.name, listed,
           view->serves_other_engines ? "Another engine uses that one, so drop it by name, with DROP VIEW."
                                      : "Drop them first, or add CASCADE.");
    }
    if (view) views.push_back(std::move(*view));
  }
  std::vector<std::string> tables = catalog.ListTables(name);
  if (!tables.empty() && !drop.cascade) {
    Fail(ErrorCode::kInvalidArgument, "Database {} still has tables: {}. Drop them first, or add CASCADE.",
         drop.name, JoinSome(tables));
  }
  std::vector<TableDefinition> dropped;
  dropped.reserve(tables.size());
  for (const std::string& table : tables)
    dropped.push_back(session.RequireTable({home.FullName(name), table}, Session::Unfinished::kAccept));

  // Before dropping any table, check that none holds the files of a table in another database.
  std::vector<TableDefinition> others =
      dropped.empty() || catalog.traits().keeps_files ? std::vector<TableDefinition>() : catalog.AllTables();
  std::erase_if(others,
                [&](const TableDefinition& table) { return EqualsIgnoreCase(table.name.database, name); });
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

  for (const View& view : views) catalog.views().Drop(view.name);
  ClearRemainsIn(home, database);
  catalog.DropDatabase(name);
  if (EqualsIgnoreCase(session.current_database(), drop.name)) session.Use(std::string(kDefaultDatabase));
  if (session.dry_run()) return {.note = notes + DryRunResult("drop database " + drop.name).note};
  if (home.has_warehouse())
    home.storage()->RemoveDirectory(home.LocationOf(database), Storage::Removal::kIfEmpty);
  return {.note = std::string(Trim(notes))};
}

Result Execute(Session& session, const statement::ShowDatabases& show) {
  if (show.within.empty())
    return ListNames("database", session.default_catalog().catalog().ListDatabases(), show.pattern);
  const auto [home, name] = session.Resolve(show.within);
  if (Lower(show.within) == home.name())
    return ListNames("database", home.catalog().ListDatabases(), show.pattern);
  return ListNames("database", DatabasesInside(home.catalog(), home.RequireDatabase(name).name),
                   show.pattern);
}

Result Execute(Session& session, const statement::DescribeDatabase& describe) {
  const auto [home, name] = session.Resolve(describe.name);
  const Database database = home.RequireDatabase(name);
  return RowsResult(
      {{"database"}, {"location"}, {"comment"}},
      {{home.FullName(database.name), TextOrNull(home.LocationOf(database)), TextOrNull(database.comment)}});
}

Result Execute(Session& session, const statement::Use& use) {
  if (Lower(use.name) == kDefaultDatabase) session.Use(std::string(kDefaultDatabase));
  const auto [home, name] = session.Resolve(use.name);
  session.Use(home.FullName(home.RequireDatabase(name).name));
  return {};
}

Result Execute(Session& session, const statement::ShowTables& show) {
  const auto [home, name] = session.Resolve(show.database);
  const std::string stored = home.RequireDatabase(name).name;
  return show.lists_views ? ListNames("view", home.ListViews(stored), show.pattern)
                          : ListNames("table", home.catalog().ListTables(stored), show.pattern);
}

}  // namespace lochan

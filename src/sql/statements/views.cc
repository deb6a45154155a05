#include <arrow/api.h>

#include "base/errors.h"
#include "base/text.h"
#include "session/views.h"
#include "sql/parser/query_translation.h"
#include "sql/statements/execute.h"
#include "table/lifecycle/new_schema.h"
#include "table/results.h"

namespace lochan {
namespace {

// Binds the view as a later query will, without reading a row. That also finds a view that would read itself.
std::vector<Field> ColumnsOfNewView(Session& session, const TableName& name, const View& view) {
  session.AssumeView(name, view);
  const std::string sql = Format("FROM {} LIMIT 0", TableCall(name.FullDatabase(), name.table));
  const std::shared_ptr<arrow::Schema> schema =
      session
          .Query(
              {sql, 0, sql.size(), [&](std::size_t /*offset*/) { return "the query of " + name.ToString(); }})
          ->schema();
  std::vector<Field> columns;
  for (const auto& field : schema->fields()) columns.push_back({field->name(), FromArrow(*field->type())});
  return columns;
}

// The names become part of the query, so that they follow its columns if a table behind a star changes.
void RenameColumnsOf(View& view, const std::vector<std::string>& names) {
  if (names.size() != view.columns.size()) {
    Fail(ErrorCode::kInvalidArgument, "The view names {}, and its query has {}. Give a name for each.",
         Counted(std::ssize(names), "column"), view.columns.size());
  }
  std::vector<std::string> items;
  for (std::size_t i = 0; i < names.size(); ++i)
    items.push_back(Format("{} AS {}", DoubleQuoted(std::exchange(view.columns[i].name, names[i])),
                           DoubleQuoted(names[i])));
  view.query = Format("SELECT {} FROM ({}\n)", Join(items, ", "), view.query);
}

// The database of the names without one, which must be in the view's catalog to be of use. If the current
// database is elsewhere, no table is found there.
std::string CurrentDatabaseIn(const Session& session, const AttachedCatalog& home) {
  const auto [current_home, current] = session.Resolve("");
  return &current_home == &home ? current : std::string(kDatabaseOfOtherCatalog);
}

void RefuseOthersView(const View& view, std::string_view verb) {
  if (!view.serves_other_engines) return;
  Fail(ErrorCode::kUnsupported,
       "Cannot {} the view {}: it has a query for another engine, which would be lost. Use that engine, or "
       "DROP "
       "VIEW first.",
       verb, view.name.ToString());
}

void RefuseNameOfTable(const AttachedCatalog& home, const TableName& name, std::string_view remedy) {
  if (home.catalog().FindTable(name))
    Fail(ErrorCode::kAlreadyExists, "{} is a table, and not a view. {}", name.ToString(), remedy);
}

[[noreturn]] void FailNoView(const AttachedCatalog& home, const TableName& name) {
  home.RequireDatabase(name.database);
  Fail(ErrorCode::kNotFound, "There is no view {}.{} SHOW VIEWS lists them.", name.ToString(),
       Suggest(name.table, home.ListViews(name.database)));
}

}  // namespace

Result Execute(Session& session, const statement::CreateTemporaryView& create) {
  session.engine().CreateView(create.head, create.query, session.ScopeOfQuery());
  return {};
}

Result Execute(Session& session, const statement::CreateView& create) {
  const TableName name = session.Qualify(create.view);
  const AttachedCatalog& home = session.CatalogOf(name);
  const Database database = home.RequireDatabase(name.database);
  RefuseNameOfTable(home, name, "Choose another name, or DROP TABLE first.");
  const std::optional<View> old = home.FindView(name);
  if (old && create.if_not_exists) return {};
  if (old && create.or_replace) RefuseOthersView(*old, "replace");

  const QueryText& text = create.query;
  View view{.name = old ? old->name : TableName{database.name, name.table, name.catalog},
            .comment = create.comment,
            .query = std::string(text.script.substr(text.begin, text.end - text.begin)),
            .database = CurrentDatabaseIn(session, home),
            .catalog_alias = home.name()};
  view.columns = ColumnsOfNewView(session, name, view);
  if (!create.columns.empty()) RenameColumnsOf(view, create.columns);
  CheckDistinctNames(view.columns);

  ViewStore& views = home.catalog().views();
  RefuseNameOfTable(home, name, "Another job has just created it.");  // Binding the query can take long.
  home.catalog().PrepareDatabase(database.name);
  if (old && create.or_replace) {
    views.Replace(view);
  } else if (old || !views.Create(view)) {
    if (create.if_not_exists) return {};
    // Another job has just taken the name.
    if (create.or_replace && home.FindView(name)) return Execute(session, create);
    Fail(ErrorCode::kAlreadyExists, "View {} exists already. Add OR REPLACE or IF NOT EXISTS.",
         name.ToString());
  }
  return session.dry_run() ? DryRunResult(Format("{} view {}", old ? "replace" : "create", name.ToString()))
                           : Result();
}

// A temporary view hides a stored one, so it goes first.
Result Execute(Session& session, const statement::DropView& drop) {
  const bool may_be_temporary = drop.view.database.empty() || drop.view.database == "temp";
  if (may_be_temporary && session.HasTemporary(QueryEngine::Temporary::kView, drop.view.table)) {
    session.engine().DropTemporary(QueryEngine::Temporary::kView, drop.view.table);
    return {};
  }
  if (drop.if_exists &&
      (!IsValidName(drop.view.table) || !session.Resolve(drop.view.database).home.has_catalog()))
    return {};
  const TableName name = session.Qualify(drop.view);
  const AttachedCatalog& home = session.CatalogOf(name);
  const std::optional<View> view = home.FindView(name);
  if (!view && drop.if_exists) return {};
  if (!view) {
    RefuseNameOfTable(home, name, "Use DROP TABLE.");
    FailNoView(home, name);
  }
  home.catalog().views().Drop(view->name);
  return session.dry_run() ? DryRunResult("drop view " + name.ToString()) : Result();
}

// The new name is made first, so a failure in between leaves the view under both.
Result Execute(Session& session, const statement::RenameView& rename) {
  const TableName from = session.Qualify(rename.view);
  const AttachedCatalog& home = session.CatalogOf(from);
  const std::optional<View> old = home.FindView(from);
  if (!old) {
    RefuseNameOfTable(home, from, "Use ALTER TABLE.");
    FailNoView(home, from);
  }
  RefuseOthersView(*old, "rename");
  const TableName to = session.Qualify(
      {rename.to.database.empty() ? from.FullDatabase() : rename.to.database, rename.to.table});
  if (to.catalog != from.catalog) {
    Fail(ErrorCode::kUnsupported, "Cannot rename {} to {}, which is in another catalog. Create a view there.",
         from.ToString(), to.ToString());
  }
  RefuseNameOfTable(home, to, "Choose another name.");
  home.RefuseNameOfView(to);
  View view = *old;
  view.name = {home.RequireDatabase(to.database).name, to.table, to.catalog};
  home.catalog().PrepareDatabase(view.name.database);
  if (!home.catalog().views().Create(view))
    Fail(ErrorCode::kAlreadyExists, "Another job has just taken the name {}. Choose another.", to.ToString());
  home.catalog().views().Drop(old->name);
  return session.dry_run() ? DryRunResult(Format("rename view {} to {}", from.ToString(), to.ToString()))
                           : Result();
}

}  // namespace lochan

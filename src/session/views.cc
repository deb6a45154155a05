#include "session/views.h"

#include "base/errors.h"
#include "base/sql_cursor.h"
#include "base/text.h"
#include "session/portable_query.h"

namespace lochan {

IsAView::IsAView(std::shared_ptr<const View> view)
    : Error(ErrorCode::kInvalidArgument,
            Format("{} is a view, and not a table. Query it, name one of its tables, or use DROP VIEW.",
                   view->name.ToString())),
      view_(std::move(view)) {}

void RefuseDialect(const View& view, std::string_view cause) {
  Fail(
      ErrorCode::kUnsupported,
      "lochan cannot run the view {}: it is in the SQL of {}, and {}. See it with SHOW CREATE VIEW, and make "
      "a view of another name in lochan.",
      view.name.ToString(), view.dialect, cause);
}

std::string QueryOfView(const View& view) {
  const std::string columns = QuotedList(FieldNames(view.columns));
  const std::string by_name = Format("SELECT {} FROM ({}\n)", columns, view.query);
  if (view.dialect == kOwnDialect) return view.columns.empty() ? view.query : by_name;

  const Portability found = CheckPortability(view.query);
  std::string cause =
      found.obstacle.empty() ? "" : Format("{} may mean something else here", Excerpt(found.obstacle));
  if (view.columns.empty()) cause = "lochan lacks the type of one of its columns";
  if (!view.obstacle.empty()) cause = view.obstacle;
  if (!cause.empty()) RefuseDialect(view, cause);
  // The tables behind a star may have got other columns since.
  const bool has_names = view.query_columns.size() == view.columns.size();
  const std::string selected =
      found.has_star ? QuotedList(has_names ? view.query_columns : FieldNames(view.columns)) : "*";
  return Format("FROM (SELECT {} FROM ({}\n)) AS stored_view({})", selected, view.query, columns);
}

std::string DatabaseOfQuery(const View& view) {
  return Lower(TableName{view.database.empty() ? view.name.database : view.database, "", view.catalog_alias}
                   .FullDatabase());
}

TableReference ReferenceInView(const View& view, const TableReference& written) {
  std::string database = written.database.empty() ? DatabaseOfQuery(view) : written.database;
  if (Split(database, '.').back() == kDatabaseOfOtherCatalog) {
    Fail(ErrorCode::kUnsupported,
         "The view {} can read only its own catalog, and {} would be in the current database, outside it. "
         "Write "
         "the table's full name.",
         view.name.ToString(), written.table);
  }
  const std::string& alias = view.catalog_alias;
  if (!alias.empty() && Split(database, '.')[0] == alias) {
    database = database == alias ? "default" : database.substr(alias.size() + 1);
  } else if (!alias.empty() && view.dialect == kOwnDialect) {
    Fail(ErrorCode::kUnsupported,
         "The view {} can read only its own catalog, and {}.{} is outside it. Use a temporary view.",
         view.name.ToString(), database, written.table);
  }
  return {.database = TableName{database, "", view.name.catalog}.FullDatabase(),
          .table = written.table,
          .written_table = written.written_table};
}

}  // namespace lochan

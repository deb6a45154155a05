#include "sql/parser/parse_views.h"

#include "base/text.h"
#include "sql/parser/parse_clauses.h"

namespace lochan {
namespace {

bool AcceptIfNotExists(SqlCursor& cursor, bool or_replace) {
  if (or_replace && cursor.Peek().Is("IF") && cursor.PeekSecond().Is("NOT"))
    cursor.FailAt(cursor.Peek(), "write OR REPLACE or IF NOT EXISTS, and not both");
  return cursor.Accept({"IF", "NOT", "EXISTS"});
}

statement::CreateTemporaryView ParseTemporaryView(SqlCursor& cursor, const Token& first) {
  cursor.Accept({"IF", "NOT", "EXISTS"});
  std::string name = Lower(cursor.Peek().Value());
  while (!cursor.AtEnd() && !cursor.Peek().Is("AS")) cursor.Take();
  const QueryText head{cursor.sql(), first.offset, cursor.Peek().end()};
  cursor.Expect("AS");
  return {std::move(name), head, ParseQuery(cursor)};
}

statement::CreateView ParseStoredView(SqlCursor& cursor, bool or_replace) {
  statement::CreateView create{.or_replace = or_replace,
                               .if_not_exists = AcceptIfNotExists(cursor, or_replace)};
  create.view = ParseTableReference(cursor);
  if (cursor.Peek().Is("(")) create.columns = ParseNameList(cursor, "a column name");
  if (cursor.Accept("COMMENT")) create.comment = cursor.TakeString("a comment in quotes");
  cursor.Expect("AS");
  create.query = ParseQuery(cursor);
  return create;
}

statement::CreateMacro ParseMacro(SqlCursor& cursor, bool or_replace, bool is_temporary) {
  statement::CreateMacro create{or_replace, is_temporary, AcceptIfNotExists(cursor, or_replace)};
  create.name = Lower(cursor.TakeName("a macro's name"));
  if (!cursor.Peek().Is("(")) cursor.Expected("'(', as a macro belongs to no database");
  create.definition = TakeRest(cursor, Token(cursor.Peek()));
  return create;
}

}  // namespace

std::optional<Statement> ParseCreateViewOrMacro(SqlCursor& cursor, const Token& first, bool or_replace) {
  if (cursor.Peek().Is("MATERIALIZED"))
    Unsupported(cursor, "materialized views", "Refresh a table with CREATE OR REPLACE TABLE ... AS.");
  const bool is_temporary = cursor.Accept("TEMP") || cursor.Accept("TEMPORARY");
  if (cursor.Accept("MACRO")) return ParseMacro(cursor, or_replace, is_temporary);
  if (cursor.Accept("VIEW"))
    return is_temporary ? Statement(ParseTemporaryView(cursor, first)) : ParseStoredView(cursor, or_replace);
  if (is_temporary) cursor.Expected("VIEW or MACRO");
  return std::nullopt;
}

std::optional<Statement> ParseDropViewOrMacro(SqlCursor& cursor) {
  if (cursor.Accept("VIEW")) {
    statement::DropView drop{cursor.Accept({"IF", "EXISTS"}), ParseTableReference(cursor)};
    if (!cursor.Accept("CASCADE")) cursor.Accept("RESTRICT");  // DuckDB takes these, to no effect.
    return drop;
  }
  if (!cursor.Accept("MACRO")) return std::nullopt;
  cursor.Accept("TABLE");
  return statement::DropMacro{cursor.Accept({"IF", "EXISTS"}), Lower(cursor.TakeName("a macro's name"))};
}

std::optional<Statement> ParseAlterView(SqlCursor& cursor) {
  if (!cursor.Accept("VIEW")) return std::nullopt;
  TableReference view = ParseTableReference(cursor);
  if (!cursor.Accept({"RENAME", "TO"}))
    cursor.Expected("RENAME TO; to change a view, use CREATE OR REPLACE VIEW");
  return statement::RenameView{std::move(view), ParseTableReference(cursor)};
}

}  // namespace lochan

#include "sql/parser/parse_changes.h"

#include <algorithm>

#include "base/text.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/words.h"
#include "storage/path.h"

namespace lochan {
namespace {

using statement::Merge;
using statement::RowAction;

// A stretch of SQL, with those of its tokens that are outside brackets and CASE.
struct Stretch {
  QueryText text;
  std::vector<Token> outer;  // Of a bracketed part, only the opening bracket.
};

// Takes tokens up to one of `ends` outside brackets and CASE, or up to a bracket that it did not open. So
// what it takes stays one piece inside the brackets that a generated query puts around it.
Stretch TakeUntil(SqlCursor& cursor, std::string_view what, Words ends) {
  Stretch stretch{{cursor.sql(), cursor.Peek().offset, cursor.Peek().offset}};
  std::vector<std::string_view> closers;
  for (Token previous; !cursor.AtEnd(); previous = cursor.Take()) {
    const Token& token = cursor.Peek();
    // In `t.end` and `IS DISTINCT FROM`, the last word is no keyword of its own.
    const bool is_plain = previous.Is(".") || (previous.Is("DISTINCT") && token.Is("FROM"));
    const bool closes = !is_plain && IsOneOf(token, {")", "]", "}", "END"});
    if (closers.empty() && (closes || (!is_plain && IsOneOf(token, ends)))) break;
    if (closers.empty()) stretch.outer.push_back(token);
    if (closes && token.Is(closers.back())) closers.pop_back();
    if (token.Is("(")) closers.emplace_back(")");
    if (token.Is("[")) closers.emplace_back("]");
    if (token.Is("{")) closers.emplace_back("}");
    if (token.Is("CASE") && !is_plain) closers.emplace_back("END");
    stretch.text.end = token.end();
  }
  if (!closers.empty()) cursor.Expected(closers.back());
  if (stretch.outer.empty()) cursor.Expected(what);
  return stretch;
}

std::optional<QueryText> ParseWhere(SqlCursor& cursor) {
  if (!cursor.Accept("WHERE")) return std::nullopt;
  QueryText condition =
      TakeUntil(cursor, "a condition",
                {",", "UNION", "EXCEPT", "INTERSECT", "GROUP", "ORDER", "LIMIT", "RETURNING"})
          .text;
  if (!cursor.AtEnd()) cursor.Expected("the end of the condition");
  return condition;
}

statement::Target ParseTarget(SqlCursor& cursor) {
  statement::Target target{ParseTableReference(cursor)};
  const bool has_alias =
      cursor.Accept("AS") || (cursor.Peek().is_name() && !IsOneOf(cursor.Peek(), {"WHERE", "SET", "USING"}));
  target.alias = has_alias ? cursor.TakeName("an alias") : target.table.table;
  return target;
}

// `column`, or `alias.column`.
std::string ParseTargetColumn(SqlCursor& cursor, const statement::Target& target) {
  const Token first = cursor.Peek();
  std::string name = cursor.TakeName("a column");
  if (EqualsIgnoreCase(name, target.alias) && cursor.Accept(".")) name = cursor.TakeName("a column");
  if (cursor.Peek().Is("."))
    Unsupported(SqlCursor(cursor.sql(), first.offset), "assignments to a part of a column",
                "Set the whole column, as with struct_update().");
  return name;
}

RowAction ParseAssignments(SqlCursor& cursor, const statement::Target& target, Words ends) {
  RowAction action{RowAction::Kind::kUpdate};
  do {
    std::string column = ParseTargetColumn(cursor, target);
    cursor.Expect("=");
    action.assignments.push_back({std::move(column), TakeUntil(cursor, "a value", ends).text});
  } while (cursor.Accept(","));
  return action;
}

RowAction ParseInsertAction(SqlCursor& cursor, const statement::Target& target) {
  RowAction action{RowAction::Kind::kInsert};
  if (cursor.Accept("*")) return action;
  std::vector<std::string> columns;
  if (cursor.Accept("(")) {
    do {
      columns.push_back(ParseTargetColumn(cursor, target));
    } while (cursor.Accept(","));
    cursor.Expect(")");
  }
  const Token values = cursor.Peek();
  if (!cursor.Accept({"VALUES", "("})) cursor.Expected("* or VALUES (...)");
  do {
    action.assignments.push_back({"", TakeUntil(cursor, "a value", {","}).text});
  } while (cursor.Accept(","));
  cursor.Expect(")");
  if (!columns.empty() && columns.size() != action.assignments.size())
    cursor.FailAt(values, "give one value for each of the columns");
  for (std::size_t i = 0; i < columns.size(); ++i) action.assignments[i].column = columns[i];
  return action;
}

Merge::Clause ParseClause(SqlCursor& cursor, const statement::Target& target) {
  Merge::Clause clause;
  if (cursor.Accept({"NOT", "MATCHED", "BY", "SOURCE"})) {
    clause.match = Merge::Match::kNotMatchedBySource;
  } else if (cursor.Accept({"NOT", "MATCHED", "BY", "TARGET"}) || cursor.Accept({"NOT", "MATCHED"})) {
    clause.match = Merge::Match::kNotMatched;
  } else if (!cursor.Accept("MATCHED")) {
    cursor.Expected("MATCHED or NOT MATCHED");
  }
  if (cursor.Accept("AND")) clause.condition = TakeUntil(cursor, "a condition", {",", "THEN"}).text;
  cursor.Expect("THEN");

  if (clause.match == Merge::Match::kNotMatched) {
    if (!cursor.Accept("INSERT")) cursor.Expected("INSERT, since the table has no such row");
    clause.action = ParseInsertAction(cursor, target);
  } else if (clause.match == Merge::Match::kMatched && cursor.Accept({"UPDATE", "SET", "*"})) {
    clause.action.kind = RowAction::Kind::kUpdate;
  } else if (cursor.Accept({"UPDATE", "SET"})) {
    clause.action = ParseAssignments(cursor, target, {",", "WHEN", "WHERE", "RETURNING"});
  } else if (!cursor.Accept("DELETE")) {
    cursor.Expected("UPDATE SET or DELETE");
  }
  return clause;
}

// The token that joins a second source to the first, or null.
const Token* FindJoin(const Stretch& sources) {
  const auto found =
      std::ranges::find_if(sources.outer, [](const Token& token) { return IsOneOf(token, {"JOIN", ","}); });
  return found != sources.outer.end() ? &*found : nullptr;
}

// The name by which the statement knows its source: the alias, or else that of the table or the file.
std::string AliasOfSource(std::span<const Token> outer) {
  // An alias can have a list of columns after it.
  if (outer.size() > 2 && outer.back().Is("(") && !outer[outer.size() - 3].Is("."))
    outer = outer.first(outer.size() - 1);
  if (outer.back().is_name()) return outer.back().Value();
  if (outer[0].kind == Token::Kind::kString) return std::string(Split(FileNameOf(outer[0].Value()), '.')[0]);
  if (outer.size() > 2 && outer[1].Is(".")) return outer[2].Value();
  return outer[0].is_name() ? outer[0].Value() : "source";
}

}  // namespace

statement::Delete ParseDelete(SqlCursor& cursor) {
  cursor.Expect("FROM");
  statement::Delete remove{ParseTarget(cursor)};
  if (cursor.Peek().Is("USING"))
    Unsupported(cursor, "DELETE ... USING", "Write WHERE EXISTS (SELECT ...), or a MERGE.");
  remove.condition = ParseWhere(cursor);
  if (!cursor.AtEnd()) cursor.Expected("WHERE");
  // `DELETE FROM t x` is more likely a slip than a wish to delete every row.
  if (!remove.condition && remove.target.alias != remove.target.table.table) cursor.Expected("WHERE");
  return remove;
}

statement::Update ParseUpdate(SqlCursor& cursor) {
  statement::Update update{ParseTarget(cursor)};
  cursor.Expect("SET");
  update.action =
      ParseAssignments(cursor, update.target, {",", "FROM", "WHERE", "ORDER", "LIMIT", "RETURNING"});
  if (cursor.Accept("FROM")) {
    const Stretch sources = TakeUntil(
        cursor, "a table", {"WHERE", "UNION", "EXCEPT", "INTERSECT", "GROUP", "ORDER", "LIMIT", "RETURNING"});
    update.from = sources.text;
    if (FindJoin(sources) == nullptr) update.from_alias = AliasOfSource(sources.outer);
  }
  update.condition = ParseWhere(cursor);
  return update;
}

Merge ParseMerge(SqlCursor& cursor) {
  cursor.Expect("INTO");
  Merge merge{ParseTarget(cursor)};
  cursor.Expect("USING");
  const Stretch source =
      TakeUntil(cursor, "a table, a file or a query in brackets", {"ON", "USING", "WHEN", "WHERE"});
  merge.source = source.text;
  if (const Token* join = FindJoin(source))
    cursor.FailAt(*join, "MERGE has one source; put a join in brackets, as (SELECT ...) AS s");
  merge.source_alias = AliasOfSource(source.outer);
  cursor.Expect("ON");
  merge.on = TakeUntil(cursor, "a condition", {",", "WHEN"}).text;
  do {
    const Token start = cursor.Peek();
    cursor.Expect("WHEN");
    Merge::Clause clause = ParseClause(cursor, merge.target);
    const auto takes_all = [&](const Merge::Clause& earlier) {
      return earlier.match == clause.match && !earlier.condition;
    };
    if (std::ranges::any_of(merge.clauses, takes_all))
      cursor.FailAt(start, "no row can reach this clause, since an earlier one of its kind has no condition");
    merge.clauses.push_back(std::move(clause));
  } while (!cursor.AtEnd());
  return merge;
}

QueryText ParseExpression(SqlCursor& cursor, std::string_view what, Words ends) {
  return TakeUntil(cursor, what, ends).text;
}

QueryText ParseConditionBeforeQuery(SqlCursor& cursor) {
  return TakeUntil(cursor, "a condition", {",", "SELECT", "VALUES", "WITH", "FROM"}).text;
}

}  // namespace lochan

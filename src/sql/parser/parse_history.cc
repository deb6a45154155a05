#include "sql/parser/parse_history.h"

#include <cmath>

#include "base/text.h"
#include "sql/parser/parse_changes.h"
#include "sql/parser/parse_clauses.h"

namespace lochan {
namespace {

TableReference ParseTableAfterVerb(SqlCursor& cursor) {
  cursor.Accept("TABLE");
  return ParseTableReference(cursor);
}

RowOrder::Key ParseSortKey(SqlCursor& cursor, bool has_direction) {
  RowOrder::Key key{cursor.TakeName("a column")};
  if (!has_direction) return key;
  if (cursor.Peek().Is("ASC") || cursor.Peek().Is("DESC")) key.direction = Upper(cursor.Take().text);
  if (cursor.Accept({"NULLS", "FIRST"})) {
    key.direction += " NULLS FIRST";
  } else if (cursor.Accept({"NULLS", "LAST"})) {
    key.direction += " NULLS LAST";
  }
  return key;
}

}  // namespace

statement::DescribeHistory ParseDescribeHistory(SqlCursor& cursor) {
  statement::DescribeHistory describe{ParseTableReference(cursor)};
  if (cursor.Accept("LIMIT")) describe.limit = cursor.TakeInteger("a number of commits", 0, INT32_MAX);
  return describe;
}

statement::Restore ParseRestore(SqlCursor& cursor) {
  statement::Restore restore{ParseTableAfterVerb(cursor)};
  if (cursor.Accept("WHERE")) restore.condition = ParseExpression(cursor, "a condition", {",", "TO"});
  cursor.Accept("TO");
  if (cursor.Accept({"TIMESTAMP", "AS", "OF"})) {
    restore.time = ParseExpression(cursor, "a time in quotes", {",", "WHERE"});
  } else if (cursor.Accept({"VERSION", "AS", "OF"})) {
    restore.version = cursor.Peek().kind == Token::Kind::kNumber
                          ? cursor.Take().Value()
                          : cursor.TakeString("a version's number, or a tag in quotes");
  } else {
    cursor.Expected("TO VERSION AS OF or TO TIMESTAMP AS OF");
  }
  if (!restore.condition && cursor.Accept("WHERE"))
    restore.condition = ParseExpression(cursor, "a condition", {","});
  return restore;
}

statement::Vacuum ParseVacuum(SqlCursor& cursor) {
  constexpr double kMostHours = 1e6;
  statement::Vacuum vacuum{ParseTableAfterVerb(cursor)};
  if (cursor.Accept("RETAIN")) {
    const std::optional<double> hours = ParseNumber<double>(cursor.Peek().text);
    if (cursor.Peek().kind != Token::Kind::kNumber || !hours || *hours > kMostHours)
      cursor.Expected("a number of hours, from 0 to 1000000");
    cursor.Take();
    if (!cursor.Accept("HOURS") && !cursor.Accept("HOUR")) cursor.Expected("HOURS");
    vacuum.retain = std::chrono::milliseconds(std::llround(std::ceil(*hours * 3'600'000)));
  }
  if (cursor.Peek().Is("DRY")) Unsupported(cursor, "DRY RUN", "Run the statement with --dry-run.");
  return vacuum;
}

statement::Optimize ParseOptimize(SqlCursor& cursor) {
  statement::Optimize optimize{ParseTableAfterVerb(cursor)};
  if (cursor.Accept("WHERE"))
    optimize.condition = ParseExpression(cursor, "a condition", {",", "ORDER", "ZORDER"});
  optimize.order.is_zorder = cursor.Accept({"ZORDER", "BY"});
  if (!optimize.order.is_zorder && !cursor.Accept({"ORDER", "BY"})) return optimize;
  const bool is_bracketed = cursor.Accept("(");
  do {
    optimize.order.keys.push_back(ParseSortKey(cursor, !optimize.order.is_zorder));
  } while (cursor.Accept(","));
  if (is_bracketed) cursor.Expect(")");
  return optimize;
}

}  // namespace lochan

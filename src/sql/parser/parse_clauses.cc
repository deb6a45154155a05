#include "sql/parser/parse_clauses.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

using Kind = Token::Kind;

}  // namespace

std::string ParseLiteral(SqlCursor& cursor) {
  if (cursor.Peek().Is("TRUE") || cursor.Peek().Is("FALSE")) return Lower(cursor.Take().text);
  const std::string sign = cursor.Accept("-") ? "-" : "";
  if (cursor.Peek().kind == Kind::kNumber) {
    const Token number = cursor.Take();
    if (cursor.Peek().Is("-") || cursor.Peek().Is(":"))
      cursor.FailAt(number, "put dates and times in quotes");
    return sign + number.Value();
  }
  if (!sign.empty()) cursor.Expected("a number");
  if (!cursor.Accept("DATE") && !cursor.Accept("TIMESTAMP")) cursor.Accept("TIME");
  return cursor.TakeString("a value in quotes, or a number");
}

std::string ParseDatabaseName(SqlCursor& cursor) {
  std::string name = cursor.TakeName("a database name");
  while (cursor.Accept(".")) name += "." + cursor.TakeName("a database name");
  return name;
}

std::string FoldTableName(std::string_view name) {
  const std::string lower = Lower(name);
  const std::size_t branch = lower.find("$branch_");
  return branch == std::string::npos ? lower : lower.substr(0, branch + 8).append(name.substr(branch + 8));
}

TableReference ReferenceOf(std::vector<std::string> parts) {
  const std::string table = std::move(parts.back());
  parts.pop_back();
  const std::string database = Join(parts, ".");
  return {Lower(database), FoldTableName(table), database, table.substr(0, table.find('$'))};
}

TableReference ParseTableReference(SqlCursor& cursor) {
  std::vector<std::string> parts;
  do {
    parts.push_back(cursor.TakeName("a table name"));
  } while (cursor.Accept("."));
  return ReferenceOf(std::move(parts));
}

TableReference ParseTableName(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    // A branch's name may have dots.
    const Token first = ReadToken(text, start);
    const bool is_quoted = first.kind == Kind::kQuotedName;
    std::size_t end = std::min(text.find('.', is_quoted ? first.end() : start), text.size());
    if (!parts.empty() && text.substr(start, end - start).contains('$')) end = text.size();
    parts.push_back(is_quoted ? first.Value() : std::string(Trim(text.substr(start, end - start))));
    start = end + 1;
  }
  return ReferenceOf(std::move(parts));
}

std::vector<std::string> ParseNameList(SqlCursor& cursor, std::string_view what) {
  std::vector<std::string> names;
  cursor.Expect("(");
  do {
    names.push_back(cursor.TakeName(what));
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return names;
}

ColumnPath ParseColumnPath(SqlCursor& cursor) {
  ColumnPath path;
  do {
    path.push_back(cursor.TakeName("a column name"));
  } while (cursor.Accept("."));
  return path;
}

KeyTerm ParseKeyTerm(SqlCursor& cursor) {
  if (!cursor.PeekSecond().Is("(")) return {ParseColumnPath(cursor)};
  static const std::map<std::string, std::string> kTransforms = {
      {"identity", "identity"}, {"year", "year"},        {"years", "year"},     {"month", "month"},
      {"months", "month"},      {"day", "day"},          {"days", "day"},       {"date", "day"},
      {"hour", "hour"},         {"hours", "hour"},       {"date_hour", "hour"}, {"void", "void"},
      {"bucket", "bucket"},     {"truncate", "truncate"}};
  const Token name = cursor.Take();
  if (!kTransforms.contains(Lower(name.text)))
    cursor.FailAt(name, "the partition transforms are years, months, days, hours, bucket and truncate");
  KeyTerm term{.transform = kTransforms.at(Lower(name.text))};
  const bool has_width = term.transform == "bucket" || term.transform == "truncate";
  const auto take_width = [&] {
    term.transform += Format("[{}]", cursor.TakeInteger("a number", 1, INT32_MAX));
  };
  cursor.Expect("(");
  // Spark takes the number before or after the column.
  const bool is_width_first = has_width && cursor.Peek().kind == Kind::kNumber;
  if (is_width_first) {
    take_width();
    cursor.Expect(",");
  }
  term.column = ParseColumnPath(cursor);
  if (has_width && !is_width_first) {
    cursor.Expect(",");
    take_width();
  }
  cursor.Expect(")");
  return term;
}

std::optional<std::string> ParseDefault(SqlCursor& cursor) {
  if (cursor.Accept("NULL")) return std::nullopt;
  const Token start = cursor.Peek();
  if (start.kind == Kind::kWord && cursor.PeekSecond().kind != Kind::kString && !start.Is("TRUE") &&
      !start.Is("FALSE"))
    Unsupported(cursor, "a default that is not a constant", "Give the value in the INSERT.");
  if (!cursor.Accept("X")) cursor.Accept("TIMESTAMPTZ");
  return ParseLiteral(cursor);
}

Field ParseColumnNamed(SqlCursor& cursor, std::string name) {
  Field column{std::move(name)};
  cursor.Accept(":");
  column.type = ParseType(cursor);
  while (true) {
    if (cursor.Accept("DEFAULT")) {
      column.default_value = ParseDefault(cursor);
    } else if (cursor.Accept({"NOT", "NULL"})) {
      column.type.nullable = false;
    } else if (cursor.Accept("COMMENT") || cursor.Peek().kind == Kind::kString) {
      column.comment = cursor.TakeString("a comment in quotes");
    } else {
      return column;
    }
  }
}

PartitionSpec ParsePartitionSpec(SqlCursor& cursor) {
  PartitionSpec spec;
  cursor.Expect("(");
  do {
    PartitionTerm& term = spec.emplace_back(cursor.TakeName("a partition key"));
    term.has_value = cursor.Accept("=");
    if (term.has_value && !cursor.Accept("NULL")) term.value = ParseLiteral(cursor);
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return spec;
}

std::vector<statement::PartitionComparison> ParsePartitionComparisons(SqlCursor& cursor) {
  std::vector<statement::PartitionComparison> comparisons;
  cursor.Expect("(");
  do {
    auto& [term, relation] = comparisons.emplace_back(PartitionTerm{cursor.TakeName("a partition key")});
    const Token start = cursor.Peek();
    while (cursor.Peek().kind == Kind::kSymbol && std::string_view("<>=!").contains(cursor.Peek().text))
      relation += cursor.Take().text;
    if (relation == "!=") relation = "<>";
    term.has_value = !relation.empty();
    if (relation.empty()) relation = "=";
    if (!std::ranges::contains(Split("= < <= > >= <>", ' '), relation))
      cursor.FailAt(start, "compare with =, <, <=, >, >= or <>");
    if (term.has_value && !(relation == "=" && cursor.Accept("NULL"))) term.value = ParseLiteral(cursor);
  } while (cursor.Accept(",") || cursor.Accept("AND"));
  cursor.Expect(")");
  return comparisons;
}

std::string ParseOptionKey(SqlCursor& cursor) {
  if (cursor.Peek().kind == Kind::kString || cursor.Peek().kind == Kind::kQuotedName)
    return cursor.Take().Value();
  if (cursor.Peek().kind != Kind::kWord) cursor.Expected("an option's key");
  Token last = cursor.Take();
  std::string key(last.text);
  while (cursor.Peek().offset == last.end() &&
         (cursor.Peek().kind == Kind::kWord || cursor.Peek().Is(".") || cursor.Peek().Is("-"))) {
    last = cursor.Take();
    key += last.text;
  }
  return key;
}

Properties ParseProperties(SqlCursor& cursor, std::string (*parse_value)(SqlCursor&)) {
  Properties properties;
  cursor.Expect("(");
  do {
    const Token start = cursor.Peek();
    std::string key = ParseOptionKey(cursor);
    if (std::ranges::contains(properties, key, &Properties::value_type::first))
      cursor.FailAt(start, "this option is set twice");
    cursor.Accept("=");
    properties.emplace_back(std::move(key), parse_value(cursor));
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return properties;
}

bool StartsQuery(const SqlCursor& cursor) {
  Token first = cursor.Peek();
  while (first.Is("(")) first = ReadToken(cursor.sql(), first.end());
  // `(values, ...)` is a list of columns.
  const Token second = ReadToken(cursor.sql(), first.end());
  if (second.Is(",") || second.Is(")")) return false;
  return std::ranges::any_of(std::array{"SELECT", "WITH", "VALUES", "FROM", "TABLE", "PIVOT", "UNPIVOT"},
                             [&](const char* word) { return first.Is(word); });
}

QueryText TakeRest(SqlCursor& cursor, const Token& first) {
  while (!cursor.AtEnd()) cursor.Take();
  return {cursor.sql(), first.offset, cursor.sql().size()};
}

QueryText ParseQuery(SqlCursor& cursor) {
  if (!StartsQuery(cursor)) cursor.Expected("a query (SELECT, VALUES, WITH or FROM)");
  const Token first = cursor.Peek();
  // After WITH, DuckDB would also take a statement that changes something.
  int depth = 0;
  for (Token last; first.Is("WITH") && !cursor.AtEnd(); last = cursor.Take()) {
    const Token& next = cursor.Peek();
    if (depth == 0 && last.Is(")") &&
        (next.Is("INSERT") || next.Is("UPDATE") || next.Is("DELETE") || next.Is("MERGE"))) {
      Unsupported(cursor, "WITH before a write",
                  next.Is("INSERT") ? "Put WITH after the table: INSERT INTO t WITH ... SELECT ..."
                                    : "Put WITH inside the brackets of the source or the subquery.");
    }
    if (next.Is("(")) ++depth;
    if (next.Is(")")) --depth;
  }
  return TakeRest(cursor, first);
}

void Unsupported(const SqlCursor& cursor, std::string_view what, std::string_view instead) {
  Fail(ErrorCode::kUnsupported, "lochan does not support {}. {} See {}", what, instead,
       PointAt(cursor.sql(), cursor.Peek().offset));
}

}  // namespace lochan

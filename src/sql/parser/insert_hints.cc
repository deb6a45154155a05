#include "sql/parser/insert_hints.h"

#include <algorithm>
#include <span>

#include "base/sql_cursor.h"
#include "format/text/cell_values.h"

namespace lochan {
namespace {

using Item = std::vector<Token>;

// The top-level tokens of each item of the select list, up to FROM. Of a bracketed part, only the opening
// bracket is kept.
std::vector<Item> ReadSelectList(SqlCursor& cursor) {
  std::vector<Item> items(1);
  for (int depth = 0; !cursor.AtEnd() && (depth > 0 || !cursor.Peek().Is("FROM"));) {
    const Token token = cursor.Take();
    if (depth == 0 && token.Is(",")) {
      items.emplace_back();
    } else if (depth == 0) {
      items.back().push_back(token);
    }
    if (token.Is("(") || token.Is("[") || token.Is("{")) ++depth;
    if (token.Is(")") || token.Is("]") || token.Is("}")) --depth;
  }
  return items;
}

struct PlainColumn {
  std::string source;
  std::string alias;
};

// `name`, `t.name`, or either with `AS alias`.
std::optional<PlainColumn> AsPlainColumn(std::span<const Token> item) {
  if (item.size() >= 3 && item[1].Is(".")) item = item.subspan(2);
  const bool aliased = item.size() == 3 && item[1].Is("AS");
  if ((item.size() != 1 && !aliased) || !item[0].is_name()) return std::nullopt;
  return PlainColumn{item[0].Value(), item.back().Value()};
}

std::set<std::string> NamesIn(const QueryText& query) {
  std::set<std::string> names;
  for (SqlCursor cursor(query.script.substr(0, query.end), query.begin); !cursor.AtEnd();) {
    if (const Token token = cursor.Take(); token.is_name()) names.insert(LooseName(token.Value()));
  }
  return names;
}

}  // namespace

InputHints HintsFor(const QueryText& query, const std::vector<Field>& targets, bool by_name) {
  InputHints hints;
  SqlCursor cursor(query.script.substr(0, query.end), query.begin);
  const bool from_first = cursor.Peek().Is("FROM");
  const bool has_list = cursor.Accept("SELECT");
  const bool is_distinct = has_list && cursor.Accept("DISTINCT");
  const std::vector<Item> items = has_list ? ReadSelectList(cursor) : std::vector<Item>();
  const auto is_star = [](const Item& item) {
    return !item.empty() && (item[0].Is("*") || item.back().Is("*"));
  };
  const auto ends_tables = [&] {
    return cursor.AtEnd() || cursor.Peek().Is("WHERE") || cursor.Peek().Is("ORDER") ||
           cursor.Peek().Is("LIMIT");
  };

  // Does the query read a single file, with at most an alias?
  bool one_file = cursor.Accept("FROM") && !cursor.AtEnd() && cursor.Take().kind == Token::Kind::kString;
  cursor.Accept("AS");
  if (one_file && !ends_tables() && cursor.Peek().is_name()) cursor.Take();
  one_file = one_file && ends_tables();
  const bool only_star = from_first || (items.size() == 1 && items[0].size() == 1 && is_star(items[0]));
  hints.whole_file = one_file && only_star && cursor.AtEnd();
  hints.is_plain_copy = hints.whole_file && !is_distinct;

  hints.known_names = NamesIn(query);
  for (const Field& target : targets) {
    hints.known_names.insert(LooseName(target.name));
    if (by_name && only_star && (one_file || !target.type.is_text()))
      hints.by_name[LooseName(target.name)] = target;
  }

  // By position, items before `*` count from the first target, and items after it from the last.
  const auto star = static_cast<std::size_t>(std::ranges::find_if(items, is_star) - items.begin());
  if (items.size() > targets.size() && !by_name) return hints;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::optional<PlainColumn> column = AsPlainColumn(items[i]);
    if (!column) continue;
    const int target = by_name ? FindField(targets, column->alias)
                               : static_cast<int>(i < star ? i : targets.size() - (items.size() - i));
    if (target >= 0) hints.by_name[LooseName(column->source)] = targets[target];
  }

  // `*` fills the targets that the other items leave.
  if (one_file && !by_name && (from_first || (star < items.size() && items[star].size() == 1))) {
    const std::size_t after = from_first ? 0 : items.size() - star - 1;
    hints.star.assign(targets.begin() + static_cast<std::ptrdiff_t>(star),
                      targets.end() - static_cast<std::ptrdiff_t>(after));
  }
  return hints;
}

}  // namespace lochan

#include "session/portable_query.h"

#include <algorithm>

#include "base/sql_cursor.h"
#include "base/text.h"

namespace lochan {
namespace {

// What a bracket may follow. The last five are the functions that all these engines agree on.
constexpr std::string_view kBeforeBracket =
    "SELECT DISTINCT FROM JOIN ON USING WHERE HAVING AND OR NOT IN EXISTS AS WHEN THEN ELSE ALL UNION "
    "COUNT MIN MAX SUM COALESCE";
constexpr std::string_view kDifferingWords =
    "ORDER SORT CLUSTER DISTRIBUTE TABLESAMPLE LATERAL PIVOT UNPIVOT INTERVAL COLLATE TIMESTAMP TIME USER "
    "SESSION_USER LOCALTIME LOCALTIMESTAMP ROLLUP CUBE GROUPING SIMILAR GLOB RECURSIVE ASOF POSITIONAL SEMI "
    "ANTI "
    "MINUS QUALIFY FOR OF ISNULL NOTNULL";
constexpr std::string_view kBeforeValue = "= < > ( , AND OR BETWEEN WHEN THEN ELSE SELECT";

bool IsAmong(const Token& token, std::string_view words) {
  return std::ranges::any_of(Split(words, ' '), [&](std::string_view word) { return token.Is(word); });
}

bool MeansTheSame(const Token& before, const Token& token, const Token& after) {
  // `10L` and `r'text'` are one literal to Spark.
  const bool touches_word =
      (before.is_name() && before.end() == token.offset) || (after.is_name() && after.offset == token.end());
  switch (token.kind) {
    case Token::Kind::kWord:
      if (IsAmong(token, kDifferingWords) || Lower(token.text).starts_with("current_")) return false;
      return !after.Is("(") || IsAmong(token, kBeforeBracket);
    case Token::Kind::kQuotedName:
      return token.text.starts_with('`') && !after.Is("(");
    case Token::Kind::kString:
      return token.text.starts_with('\'') && token.Value().find_first_of("'\\") == std::string::npos &&
             !touches_word && after.kind != Token::Kind::kString;
    case Token::Kind::kNumber:
      return std::ranges::all_of(token.text, IsDigit) && !touches_word && !before.Is(".") && !after.Is(".");
    case Token::Kind::kSymbol:
      if (token.Is("*")) return IsAmong(before, "SELECT DISTINCT , . (");
      if (token.Is("-")) return IsAmong(before, kBeforeValue) && after.kind == Token::Kind::kNumber;
      if (token.Is("!")) return after.Is("=");
      if (token.Is(">") && IsAmong(before, "= >")) return false;
      return IsAmong(token, ", . ( ) = < >") && !(token.Is("<") && before.Is("<"));
    default:
      return false;
  }
}

}  // namespace

Portability CheckPortability(std::string_view query) {
  Portability found;
  SqlCursor cursor(query);
  if (!cursor.Peek().Is("SELECT") && !cursor.Peek().Is("WITH")) return {.obstacle = "its text"};
  for (Token before; !cursor.AtEnd() && found.obstacle.empty();) {
    const Token token = cursor.Take();
    if (!MeansTheSame(before, token, cursor.Peek())) found.obstacle = token.text;
    if (token.Is("*") && !before.Is("(")) found.has_star = true;
    before = token;
  }
  return found;
}

}  // namespace lochan

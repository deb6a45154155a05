#include "sql/parser/variables.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/sql_cursor.h"
#include "base/text.h"
#include "sql/parser/words.h"

namespace lochan {
namespace {

// A colon has other meanings after something that is complete: `a::INT`, `l[1:n]`, `{k:v}`, `alias:x`,
// `STRUCT<a:INT>`. It starts a variable only where a value is still to come.
class ValuePlaces {
 public:
  explicit ValuePlaces(const std::vector<Token>& tokens) : tokens_(tokens) {}

  // Call it for each position in turn.
  bool StartsVariable(std::size_t i) {
    const Token& token = tokens_[i];
    FollowLiteralLists(i);
    if (IsOneOf(token, {"(", "[", "{"})) is_subscript_.push_back(token.Is("[") && !ExpectsValue(i));
    if (IsOneOf(token, {")", "]", "}"}) && !is_subscript_.empty()) is_subscript_.pop_back();
    if (!token.Is(":") || i == 0 || i + 1 == tokens_.size()) return false;
    const Token& before = tokens_[i - 1];
    if (tokens_[i + 1].kind != Token::Kind::kWord || tokens_[i + 1].offset != token.end()) return false;
    if ((before.Is(":") || before.kind == Token::Kind::kWord) && before.end() == token.offset) return false;
    const bool starts_bound = IsOneOf(before, {"[", ":"}) && !is_subscript_.empty() && is_subscript_.back();
    return !starts_bound && ExpectsValue(i);
  }

  // Whether the variable at `i` is where the grammar takes only a plain literal, and no expression.
  bool NeedsLiteral(std::size_t i) const {
    const bool has_no_query =
        IsOneOf(tokens_[0], {"CALL", "SHOW", "ATTACH", "VACUUM", "ANALYZE", "TRUNCATE"}) ||
        (tokens_[0].Is("SET") && !IsOneOf(tokens_[1], {"VARIABLE", "VAR"}));
    return has_no_query || is_in_literals_ ||
           IsOneOf(tokens_[i - 1],
                   {"OF", "INTERVAL", "DATE", "TIME", "TIMESTAMP", "LOCATION", "COMMENT", "DEFAULT", "TO"}) ||
           (tokens_[0].Is("DESCRIBE") && tokens_[1].Is("HISTORY"));
  }

 private:
  // `PARTITION (...)`, `TBLPROPERTIES (...)` and COPY's options hold only literals.
  void FollowLiteralLists(std::size_t i) {
    if (tokens_[i].Is(")")) is_in_literals_ = false;
    if (!tokens_[i].Is("(") || i == 0) return;
    const bool follows_file =
        tokens_[0].Is("COPY") &&
        std::ranges::any_of(std::span(tokens_).first(i) | std::views::reverse | std::views::take(4),
                            [](const Token& token) { return token.Is("TO"); });
    is_in_literals_ = follows_file || IsOneOf(tokens_[i - 1], {"PARTITION", "TBLPROPERTIES", "OPTIONS"});
  }

  bool ExpectsValue(std::size_t i) const {
    if (i == 0) return false;
    const Token& before = tokens_[i - 1];
    if (before.kind == Token::Kind::kSymbol) return !IsOneOf(before, {")", "]", "}"});
    if (i > 1 && tokens_[i - 2].Is(".")) return false;  // A field's name.
    if (IsOneOf(before, {"SELECT", "DISTINCT", "ALL",  "FROM",    "WHERE", "AND",    "OR",      "NOT",
                         "WHEN",   "THEN",     "ELSE", "CASE",    "ON",    "HAVING", "QUALIFY", "LIMIT",
                         "OFFSET", "IN",       "TO",   "DEFAULT", "ARRAY", "JOIN",   "LIKE",    "ILIKE"}))
      return true;
    // These words can also be an alias, or the name of a field.
    const bool is_name =
        i > 1 && (IsOneOf(tokens_[i - 2], {"SELECT", "DISTINCT", "FROM", "JOIN", "{", "[", "<"}) ||
                  (tokens_[i - 2].Is(",") && !before.Is("INTERVAL")));
    return !is_name && IsOneOf(before, {"BETWEEN", "BY", "OF", "INTERVAL", "DATE", "TIME", "TIMESTAMP",
                                        "ZONE", "ESCAPE", "GLOB", "LOCATION", "COMMENT", "RETAIN", "ATTACH"});
  }

  const std::vector<Token>& tokens_;
  std::vector<bool> is_subscript_;  // For each open bracket.
  bool is_in_literals_ = false;
};

// The spaces keep it from running into its neighbours, as a minus would into another.
std::string LiteralOf(const Variable& variable) {
  if (variable.kind == Variable::Kind::kNull) return " NULL ";
  return Format(" {} ", variable.kind == Variable::Kind::kText ? QuoteString(variable.text) : variable.text);
}

// Without its type, SQL would cast the value to that of whatever it meets: a timestamp to a date, say. The
// brackets keep a cast after it from binding more tightly than its minus.
std::string ExpressionOf(const Variable& variable) {
  if (variable.type.empty())
    return variable.kind == Variable::Kind::kNumber && variable.text.starts_with('-')
               ? Format(" ({}) ", variable.text)
               : LiteralOf(variable);
  return Format(" CAST({} AS {}) ",
                variable.kind == Variable::Kind::kNull ? "NULL" : QuoteString(variable.text), variable.type);
}

// Whether it stays inside the brackets of a CAST.
bool IsTypeName(std::string_view type) {
  int depth = 0;
  std::size_t end = 0;
  for (SqlCursor cursor(type); !cursor.AtEnd() && depth >= 0;) {
    const Token token = cursor.Take();
    if (!Trim(type.substr(end, token.offset - end)).empty() || token.kind == Token::Kind::kUnterminated)
      return false;
    if (token.kind == Token::Kind::kSymbol && !IsOneOf(token, {"(", ")", "[", "]", ","})) return false;
    depth += token.Is("(") ? 1 : 0;
    depth -= token.Is(")") ? 1 : 0;
    end = token.end();
  }
  return depth == 0 && end == type.size();
}

// DuckDB's own way to read a variable: `getvariable('name')`.
bool CallsGetVariable(std::span<const Token> tokens) {
  return tokens.size() >= 4 && tokens[0].Is("getvariable") && tokens[1].Is("(") &&
         tokens[2].kind == Token::Kind::kString && tokens[3].Is(")");
}

// Dots separate the parts of a name, except inside quotes.
std::string IdentifierOf(const std::string& name, const Variable& variable) {
  std::vector<std::string> parts;
  std::string_view rest = variable.text;
  do {
    const Token first = ReadToken(rest, 0);
    const bool is_quoted = first.kind == Token::Kind::kQuotedName && first.offset == 0;
    const std::size_t end = is_quoted ? first.end() : std::min(rest.find('.'), rest.size());
    const std::string part = is_quoted ? first.Value() : std::string(rest.substr(0, end));
    if (part.empty() || variable.kind != Variable::Kind::kText ||
        (end < rest.size() && (rest[end] != '.' || end + 1 == rest.size())))
      Fail(ErrorCode::kInvalidArgument, "IDENTIFIER(:{}) needs a name, such as sales.orders, and has {}.",
           name, Excerpt(variable.text));
    parts.push_back(DoubleQuoted(part));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  } while (!rest.empty());
  return Format(" {} ", Join(parts, "."));
}

bool IsOneToken(std::string_view text, Token::Kind kind) {
  const Token token = ReadToken(text, 0);
  return token.kind == kind && token.text.size() == text.size();
}

}  // namespace

void AddVariables(const Variables& given, Variables& known) {
  for (const auto& [name, variable] : given) {
    if (!IsOneToken(name, Token::Kind::kWord))
      Fail(ErrorCode::kInvalidArgument,
           "A variable cannot be named {}. Use letters, digits and '_', and start with a letter.",
           Excerpt(name));
    const std::string_view text = variable.text;
    const bool is_number = IsOneToken(text.substr(text.starts_with('-') ? 1 : 0), Token::Kind::kNumber) &&
                           ParseNumber<double>(text);
    if ((variable.kind == Variable::Kind::kNumber && !is_number) ||
        (variable.kind == Variable::Kind::kBoolean && text != "true" && text != "false"))
      Fail(ErrorCode::kInvalidArgument, "The variable {} is not a value of its kind. Give it as text.", name);
    if (!IsTypeName(variable.type))
      Fail(ErrorCode::kInvalidArgument, "The variable {} cannot have the type {}. Give one such as DATE.",
           name, Excerpt(variable.type));
    if (!IsUtf8(text) || text.contains('\0'))
      Fail(ErrorCode::kInvalidArgument,
           "The variable {} is not UTF-8 text, or has a NUL. Give it in hexadecimal, and use unhex().", name);
    known[Lower(name)] = variable;
  }
}

std::optional<std::string> BindVariables(const QueryText& statement, const Variables& variables) {
  const std::string_view script = statement.script.substr(0, statement.end);
  if (!script.substr(statement.begin).contains(':') &&
      !Lower(script.substr(statement.begin)).contains("getvariable"))
    return std::nullopt;
  std::vector<Token> tokens;
  for (Token token = ReadToken(script, statement.begin); token.kind != Token::Kind::kEnd;
       token = ReadToken(script, token.end()))
    tokens.push_back(token);

  std::string bound;
  std::size_t copied = 0;
  ValuePlaces places(tokens);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_call = CallsGetVariable(std::span(tokens).subspan(i));
    if (!places.StartsVariable(i) && !is_call) continue;
    const std::string name = Lower(is_call ? tokens[i + 2].Value() : tokens[i + 1].Value());
    const auto found = variables.find(name);
    if (found == variables.end()) {
      Fail(
          ErrorCode::kInvalidArgument,
          "The variable {0} is not set.{1} Pass --var {0}=VALUE or a parameter, or use SET VARIABLE. See {2}",
          name, Suggest(name, std::ranges::to<std::vector>(std::views::keys(variables))),
          PointAt(script, tokens[i].offset));
    }
    if (is_call) {
      bound.append(script.substr(copied, tokens[i].offset - copied)).append(ExpressionOf(found->second));
      copied = tokens[i + 3].end();
      continue;
    }
    const bool is_name = i > 1 && tokens[i - 2].Is("IDENTIFIER") && tokens[i - 1].Is("(") &&
                         i + 2 < tokens.size() && tokens[i + 2].Is(")");
    bound += script.substr(copied, tokens[is_name ? i - 2 : i].offset - copied);
    if (is_name) {
      bound += IdentifierOf(name, found->second);
    } else {
      bound += places.NeedsLiteral(i) ? LiteralOf(found->second) : ExpressionOf(found->second);
    }
    copied = tokens[is_name ? i + 2 : i + 1].end();
  }
  if (copied == 0) return std::nullopt;
  return bound.append(script.substr(copied));
}

}  // namespace lochan

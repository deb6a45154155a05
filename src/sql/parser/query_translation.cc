#include "sql/parser/query_translation.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "input/input_table.h"
#include "session/information_schema.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/words.h"

namespace lochan {
namespace {

struct TimeTravel {
  std::string argument;
  std::size_t next;  // The first token after the clause.
};

// [FOR] {VERSION | SYSTEM_VERSION | TIMESTAMP | SYSTEM_TIME} AS OF literal
std::optional<TimeTravel> ReadTimeTravel(std::string_view script, const std::vector<Token>& tokens,
                                         std::size_t at) {
  const auto is = [&](std::size_t i, std::string_view word) {
    return i < tokens.size() && tokens[i].Is(word);
  };
  if (is(at, "FOR")) ++at;
  const bool by_time = is(at, "TIMESTAMP") || is(at, "SYSTEM_TIME");
  if ((!by_time && !is(at, "VERSION") && !is(at, "SYSTEM_VERSION")) || !is(at + 1, "AS") || !is(at + 2, "OF"))
    return std::nullopt;
  at += 3;
  if (by_time && (is(at, "TIMESTAMP") || is(at, "TIMESTAMPTZ") || is(at, "DATE"))) ++at;
  const std::string sign = !by_time && is(at, "-") ? tokens[at++].Value() : "";
  if (at == tokens.size() ||
      (tokens[at].kind != Token::Kind::kString && (by_time || tokens[at].kind != Token::Kind::kNumber))) {
    SqlCursor(script, tokens[at - 1].end())
        .Expected(by_time ? "a time in quotes" : "a version's number, or a branch or tag in quotes");
  }
  return TimeTravel{Format("{} => {}", by_time ? "as_of" : "version", QuoteString(sign + tokens[at].Value())),
                    at + 1};
}

// Whether the token after a table starts its alias.
bool StartsAlias(const Token& token) {
  constexpr auto kClauses = std::to_array<std::string_view>(
      {"WHERE",  "GROUP",       "ORDER",      "HAVING",  "LIMIT", "OFFSET", "QUALIFY", "WINDOW",
       "JOIN",   "INNER",       "LEFT",       "RIGHT",   "FULL",  "CROSS",  "NATURAL", "SEMI",
       "ANTI",   "ASOF",        "POSITIONAL", "ON",      "USING", "UNION",  "EXCEPT",  "INTERSECT",
       "SELECT", "TABLESAMPLE", "PIVOT",      "UNPIVOT", "FETCH"});
  return token.is_name() &&
         std::ranges::none_of(kClauses, [&](std::string_view word) { return token.Is(word); });
}

// The parts of the dotted name that the tokens start with. It takes twice as many tokens, less one.
std::vector<std::string> NamePartsOf(const std::vector<Token>& tokens) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < tokens.size() && tokens[i].is_name() && (i == 0 || tokens[i - 1].Is("."));
       i += 2)
    parts.push_back(tokens[i].Value());
  return parts;
}

// Follows a query's tokens, in order to tell the name of a table from that of a nested column.
class FromClauses {
 public:
  bool expects_table() const { return expects_table_; }

  bool follows_dot() const { return last_.Is("."); }

  void Pass(const Token& token) {
    const auto is_one_of = [](const Token& which, std::initializer_list<std::string_view> words) {
      return std::ranges::any_of(words, [&](std::string_view word) { return which.Is(word); });
    };
    const bool was_expected = std::exchange(expects_table_, false);
    if (is_one_of(token, {"(", "[", "{"})) {
      const bool is_function = is_one_of(last_, {"EXTRACT", "SUBSTRING", "TRIM", "OVERLAY"});
      levels_.push_back({.in_from = was_expected, .has_own_from = is_function});
      expects_table_ = was_expected;
    } else if (is_one_of(token, {")", "]", "}"})) {
      if (levels_.size() > 1) levels_.pop_back();
    } else if (token.Is("JOIN") ||
               (token.Is("FROM") && !last_.Is("DISTINCT") && !levels_.back().has_own_from)) {
      expects_table_ = levels_.back().in_from = true;
    } else if (token.Is(",")) {
      expects_table_ = levels_.back().in_from;
    } else if (is_one_of(token,
                         {"SELECT", "VALUES", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER"})) {
      levels_.back().in_from = false;
    }
    last_ = token;
  }

 private:
  struct Level {
    bool in_from = false;
    bool has_own_from = false;  // As in `extract(year FROM x)`.
  };

  std::vector<Level> levels_ = {Level()};
  Token last_;
  bool expects_table_ = false;
};

// Spark's `array(1, 2)`. DuckDB has that form only around a query.
bool IsArrayOfValues(const std::vector<Token>& tokens) {
  if (tokens.size() < 3 || !tokens[0].Is("ARRAY") || !tokens[1].Is("(")) return false;
  const auto first =
      std::find_if_not(tokens.begin() + 1, tokens.end(), [](const Token& token) { return token.Is("("); });
  return first != tokens.end() && !IsOneOf(*first, {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT",
                                                    "UNPIVOT", "DESCRIBE", "SUMMARIZE", "SHOW"});
}

std::vector<std::string> InLowerCase(std::vector<std::string> parts) {
  std::ranges::transform(parts, parts.begin(), Lower);
  return parts;
}

std::set<std::vector<std::string>> QualifiedTablesIn(const QueryText& text) {
  std::set<std::vector<std::string>> tables;
  FromClauses from;
  for (SqlCursor cursor(text.script, text.begin); !cursor.AtEnd();) {
    if (from.expects_table() && cursor.Peek().is_name()) {
      SqlCursor name = cursor;
      std::vector<std::string> parts = {name.Take().Value()};
      while (name.Accept(".") && name.Peek().is_name()) parts.push_back(name.Take().Value());
      if (parts.size() > 1 && !StartsAlias(name.Peek())) tables.insert(InLowerCase(std::move(parts)));
    }
    from.Pass(cursor.Take());
  }
  return tables;
}

}  // namespace

std::string TableCall(std::string_view database, std::string_view table, std::string_view version) {
  return Format("{}({}, {}{})", kVersionedTableFunction, QuoteString(database), QuoteString(table), version);
}

QueryTranslation::QueryTranslation(const QueryText& text, std::string database)
    : text_(text), database_(std::move(database)), copied_(text.begin), origins_{{0, text.begin}} {
  text_.script = text.script.substr(0, text.end);
  // Every clause is at most this many tokens long, so a long query need not be held as tokens.
  constexpr std::size_t kWindow = 24;
  FromClauses from;
  std::vector<Token> window;
  for (std::size_t offset = text.begin;;) {
    while (window.size() < kWindow) {
      const Token token = ReadToken(text_.script, offset);
      if (token.kind == Token::Kind::kEnd) break;
      offset = window.emplace_back(token).end();
    }
    if (window.empty()) break;

    // Rewrite what starts at the window's first token, then slide the window past it.
    std::size_t taken = std::max(TranslateTimeTravel(window), TranslateReadParquet(window));
    if (taken == 0 && from.expects_table())
      taken = std::max(TranslateLongName(window), TranslateInformationSchema(window));
    if (taken == 0 && !from.expects_table() && !from.follows_dot()) taken = TranslateColumnName(window);
    const Token& token = window[0];
    if (taken == 0 &&
        (token.text.starts_with('`') || (token.Is("default") && window.size() > 1 && window[1].Is(".")))) {
      Replace(token.offset, token.end(), DoubleQuoted(token.Value()));
    }
    if (taken == 0 && IsArrayOfValues(window)) Replace(token.offset, token.end(), "list_value");
    for (const Token& passed : std::span(window).first(std::max<std::size_t>(taken, 1))) from.Pass(passed);
    window.erase(window.begin(),
                 window.begin() + static_cast<std::ptrdiff_t>(std::max<std::size_t>(taken, 1)));
  }
  sql_.append(text_.script.substr(copied_));
}

// Returns how many tokens it replaced, which is 0 unless they start with a table and its clause.
std::size_t QueryTranslation::TranslateTimeTravel(const std::vector<Token>& tokens) {
  const bool is_call = tokens[0].Is(")");
  if (!is_call && !tokens[0].is_name()) return 0;
  const std::vector<std::string> parts = NamePartsOf(tokens);
  const std::optional<TimeTravel> clause =
      ReadTimeTravel(text_.script, tokens, is_call ? 1 : 2 * parts.size() - 1);
  if (!clause) return 0;
  std::string call = Format(", {})", clause->argument);
  if (!is_call) {
    const std::string& table = parts.back();
    call = TableCall(parts.size() > 1 ? ReferenceOf(parts).written_database : database_, table,
                     ", " + clause->argument);
    if (clause->next == tokens.size() || !StartsAlias(tokens[clause->next]))
      call += " AS " + DoubleQuoted(table);
  }
  Replace(tokens[0].offset, tokens[clause->next - 1].end(), call);
  return clause->next;
}

// Returns how many tokens it replaced, which is 0 unless they start with a name that is too long for DuckDB.
std::size_t QueryTranslation::TranslateLongName(const std::vector<Token>& tokens) {
  const std::vector<std::string> parts = NamePartsOf(tokens);
  if (parts.size() <= 3) return 0;
  const std::size_t count = 2 * parts.size() - 1;
  Replace(tokens[0].offset, tokens[count - 1].end(),
          Format("{}.{}", DoubleQuoted(ReferenceOf(parts).written_database), DoubleQuoted(parts.back())));
  return count;
}

// Returns how many tokens it replaced, which is 0 unless they start with a table of `information_schema`.
std::size_t QueryTranslation::TranslateInformationSchema(const std::vector<Token>& tokens) {
  const std::vector<std::string> parts = NamePartsOf(tokens);
  if (parts.size() < 2 || parts.size() > 3 || !EqualsIgnoreCase(parts[parts.size() - 2], kInformationSchema))
    return 0;
  const std::size_t count = 2 * parts.size() - 1;
  const bool has_alias = count < tokens.size() && StartsAlias(tokens[count]);
  Replace(tokens[0].offset, tokens[count - 1].end(),
          TableCall(ReferenceOf(parts).database, parts.back()) +
              (has_alias ? "" : " AS " + DoubleQuoted(parts.back())));
  return count;
}

// Returns how many tokens it replaced, which is 0 unless they start with `database.table.`.
std::size_t QueryTranslation::TranslateColumnName(const std::vector<Token>& tokens) {
  if (tokens.size() < 5 || !tokens[1].Is(".") || !tokens[3].Is(".")) return 0;
  if (!qualified_tables_) qualified_tables_ = QualifiedTablesIn(text_);
  for (std::vector<std::string> parts = InLowerCase(NamePartsOf(tokens)); parts.size() > 1;
       parts.pop_back()) {
    const std::size_t count = 2 * parts.size() - 1;
    if (count >= tokens.size() || !tokens[count].Is(".") || !qualified_tables_->contains(parts)) continue;
    Replace(tokens[0].offset, tokens[count - 1].end(), DoubleQuoted(parts.back()));
    return count;
  }
  return 0;
}

// Returns how many tokens it replaced, which is 0 unless they start with `read_parquet('files')`.
std::size_t QueryTranslation::TranslateReadParquet(const std::vector<Token>& tokens) {
  if (tokens.size() < 4 || (!tokens[0].Is("read_parquet") && !tokens[0].Is("parquet_scan")) ||
      !tokens[1].Is("(") || tokens[2].kind != Token::Kind::kString || !tokens[3].Is(")") ||
      !NamesParquetFiles(tokens[2].Value()))
    return 0;
  const bool has_alias = tokens.size() > 4 && StartsAlias(tokens[4]);
  Replace(tokens[0].offset, tokens[3].end(),
          Format("{} {}", tokens[2].text, has_alias ? "" : "AS " + DoubleQuoted(tokens[0].text)));
  return 4;
}

void QueryTranslation::Replace(std::size_t begin, std::size_t end, std::string_view with) {
  sql_.append(text_.script.substr(copied_, begin - copied_)).append(with);
  copied_ = end;
  origins_[sql_.size()] = end;
}

std::string QueryTranslation::PointAt(std::size_t offset) const {
  const auto& [start, origin] = *std::prev(origins_.upper_bound(offset));
  const std::size_t in_script = origin + offset - start;
  return text_.point_at ? text_.point_at(in_script) : lochan::PointAt(text_.script, in_script);
}

}  // namespace lochan

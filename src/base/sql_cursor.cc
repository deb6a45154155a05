#include "base/sql_cursor.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool StartsWord(char c) { return IsLetter(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }
bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c) || c == '$'; }

// The length of the space that the text starts with, or 0. Like DuckDB, it counts the Unicode spaces that
// come with pasted text.
std::size_t LengthOfSpace(std::string_view text) {
  if (IsSpace(text[0])) return 1;
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view first = text.substr(0, 3);
  const bool is_space = (first >= "\u2000" && first <= "\u200F") || first == "\u202F" || first == "\u205F" ||
                        first == "\u2060" || first == "\u3000" || first == "\uFEFF";
  return is_space ? 3 : 0;
}

// Each EndOf function takes text that starts with a token. It returns the token's length, or kNone if the
// token is never closed.

std::size_t EndOfComment(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    if (text.substr(i, 2) == "/*") {
      ++depth;
      ++i;
    } else if (text.substr(i, 2) == "*/") {
      if (--depth == 0) return i + 2;
      ++i;
    }
  }
  return kNone;
}

// E'...' is the one kind of string in which a backslash escapes.
std::size_t EndOfQuoted(std::string_view text) {
  const bool backslashes = IsLetter(text[0]);
  const char quote = text[backslashes ? 1 : 0];
  for (std::size_t i = backslashes ? 2 : 1; i < text.size(); ++i) {
    const bool doubled = text[i] == quote && i + 1 < text.size() && text[i + 1] == quote;
    if (doubled || (backslashes && text[i] == '\\')) {
      ++i;
    } else if (text[i] == quote) {
      return i + 1;
    }
  }
  return kNone;
}

// The character that a backslash followed by `c` stands for.
char Unescaped(char c) {
  if (c == 'n') return '\n';
  if (c == 't') return '\t';
  if (c == 'r') return '\r';
  return c;
}

// The opening $tag$ of a dollar-quoted string, if one starts here.
std::string_view DollarTag(std::string_view text) {
  if (text[0] != '$') return {};
  std::size_t i = 1;
  while (i < text.size() && (StartsWord(text[i]) || (i > 1 && IsDigit(text[i])))) ++i;
  return i < text.size() && text[i] == '$' ? text.substr(0, i + 1) : std::string_view();
}

std::size_t EndOfWord(std::string_view text) {
  std::size_t i = 0;
  while (i < text.size() && ContinuesWord(text[i]) && LengthOfSpace(text.substr(i)) == 0) ++i;
  return i;
}

std::size_t EndOfNumber(std::string_view text) {
  const auto digit = [&](std::size_t i) { return i < text.size() && IsDigit(text[i]); };
  std::size_t i = 0;
  while (digit(i)) ++i;
  if (i < text.size() && text[i] == '.' && digit(i + 1)) ++i;
  while (digit(i)) ++i;
  if (i + 1 < text.size() && (text[i] == 'e' || text[i] == 'E')) {
    const std::size_t exponent = i + (text[i + 1] == '+' || text[i + 1] == '-' ? 2 : 1);
    if (digit(exponent)) i = exponent;
  }
  while (digit(i)) ++i;
  return i;
}

}  // namespace

bool Token::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && EqualsIgnoreCase(text, word);
}

std::string Token::Value() const {
  if (kind != Kind::kString && kind != Kind::kQuotedName) return std::string(text);
  if (const std::size_t tag = DollarTag(text).size())
    return std::string(text.substr(tag, text.size() - 2 * tag));
  const bool backslashes = IsLetter(text[0]);
  std::string value;
  for (std::size_t i = backslashes ? 2 : 1; i + 1 < text.size(); ++i) {
    if (backslashes && text[i] == '\\') {
      value += Unescaped(text[++i]);
    } else {
      value += text[i];
      if (text[i] == text.back()) ++i;
    }
  }
  return value;
}

Token ReadToken(std::string_view sql, std::size_t offset) {
  using enum Token::Kind;
  const auto token = [&](Token::Kind kind, std::size_t length) {
    return Token{length == kNone ? kUnterminated : kind, sql.substr(offset, length), offset};
  };
  while (offset < sql.size()) {
    const std::string_view rest = sql.substr(offset);
    const char c = rest[0];
    if (const std::size_t space = LengthOfSpace(rest)) {
      offset += space;
    } else if (rest.starts_with("--")) {
      offset += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t length = EndOfComment(rest);
      if (length == kNone) return token(kUnterminated, kNone);
      offset += length;
    } else if (c == '\'' || rest.starts_with("E'") || rest.starts_with("e'")) {
      return token(kString, EndOfQuoted(rest));
    } else if (c == '"' || c == '`') {
      return token(kQuotedName, EndOfQuoted(rest));
    } else if (const std::string_view tag = DollarTag(rest); !tag.empty()) {
      const std::size_t close = rest.find(tag, tag.size());
      return token(kString, close == kNone ? kNone : close + tag.size());
    } else if (IsDigit(c)) {
      return token(kNumber, EndOfNumber(rest));
    } else if (StartsWord(c)) {
      return token(kWord, EndOfWord(rest));
    } else {
      return token(kSymbol, 1);
    }
  }
  return {kEnd, {}, sql.size()};
}

namespace {

// As in `scheme://user:password@host`.
bool HoldsPassword(std::string_view text) {
  const std::size_t start = text.find("://");
  if (start == std::string_view::npos) return false;
  const std::string_view rest = text.substr(start + 3);
  const std::size_t at = rest.find('@');
  return at != std::string_view::npos && rest.find(':') < std::min(at, rest.find('/'));
}

bool NamesSecret(std::string_view key) {
  return std::ranges::any_of(std::array{"secret", "token", "password", "credential"},
                             [lower = Lower(key)](const char* word) { return lower.contains(word); });
}

}  // namespace

std::string MaskAttachments(std::string_view sql) {
  std::string masked(sql);
  bool is_attach = false;
  Token before;
  for (Token token = ReadToken(sql, 0); token.kind != Token::Kind::kEnd;
       before = std::exchange(token, ReadToken(sql, token.end()))) {
    if (token.Is(";")) is_attach = false;
    // The rest may be an ATTACH with a mistake in it, such as a `;` too few or too many.
    if (token.kind == Token::Kind::kString &&
        (before.Is("ATTACH") || HoldsPassword(token.text) || NamesSecret(before.text)))
      is_attach = true;
    const bool is_harmless = token.Is("AS") || (before.Is("AS") && token.is_name()) || token.Is("(") ||
                             token.Is(")") || token.Is(",");
    if (is_attach && !is_harmless) {
      std::ranges::replace_if(
          std::span(masked).subspan(token.offset, token.text.size()), [](char c) { return c != '\n'; }, '*');
    }
    if (token.Is("ATTACH") && (before.kind == Token::Kind::kEnd || before.Is(";"))) is_attach = true;
  }
  return masked;
}

std::string PointAt(std::string_view text, std::size_t offset) {
  const std::string masked = MaskAttachments(text);
  const std::string_view sql = masked;
  offset = std::min(offset, sql.size());
  if (offset == sql.size()) {
    while (offset > 0 && IsSpace(sql[offset - 1])) --offset;
  }
  const std::size_t line_start = sql.substr(0, offset).rfind('\n') + 1;
  const std::size_t line_end = std::min(sql.find_first_of("\r\n", offset), sql.size());

  // Show at most 70 bytes before the offset and 40 after it, without cutting a UTF-8 character.
  const auto boundary = [&](std::size_t at) {
    while (at > line_start && at < sql.size() && (static_cast<unsigned char>(sql[at]) & 0xC0) == 0x80) --at;
    return at;
  };
  const std::size_t from = boundary(offset - std::min<std::size_t>(offset - line_start, 70));
  std::string shown(sql.substr(from, boundary(std::min(line_end, offset + 40)) - from));
  std::ranges::replace(shown, '\t', ' ');

  return Format("line {}, column {}\n  {}\n  {}^", std::ranges::count(sql.substr(0, offset), '\n') + 1,
                CountCodePoints(sql.substr(line_start, offset - line_start)) + 1, shown,
                std::string(CountCodePoints(sql.substr(from, offset - from)), ' '));
}

Token SqlCursor::Take() {
  if (next_.kind == Token::Kind::kUnterminated) Expected("");
  return std::exchange(next_, PeekSecond());
}

bool SqlCursor::Accept(std::initializer_list<std::string_view> words) {
  Token token = next_;
  for (const std::string_view word : words) {
    if (!token.Is(word)) return false;
    token = ReadToken(sql_, token.end());
  }
  next_ = token;
  return true;
}

void SqlCursor::Expect(std::string_view word) {
  if (!Accept(word)) Expected(IsLetter(word[0]) ? std::string(word) : QuoteString(word));
}

std::string SqlCursor::TakeName(std::string_view what) {
  if (!next_.is_name()) Expected(what);
  if (next_.Value().empty()) FailAt(next_, "a name cannot be empty");
  return Take().Value();
}

std::string SqlCursor::TakeString(std::string_view what) {
  // Spark also writes strings in double quotes.
  const bool double_quoted = next_.kind == Token::Kind::kQuotedName && next_.text[0] == '"';
  if (next_.kind != Token::Kind::kString && !double_quoted) Expected(what);
  return Take().Value();
}

std::int32_t SqlCursor::TakeInteger(std::string_view what, std::int32_t min, std::int32_t max) {
  const std::optional<std::int32_t> value = ParseNumber<std::int32_t>(next_.text);
  if (!value || *value < min || *value > max) Expected(Format("{} from {} to {}", what, min, max));
  Take();
  return *value;
}

void SqlCursor::Expected(std::string_view what) const {
  if (next_.kind == Token::Kind::kUnterminated) {
    FailAt(next_, next_.text[0] == '/' ? "this comment is never closed" : "this quote is never closed");
  }
  const bool may_be_secret = MaskAttachments(sql_).substr(next_.offset, next_.text.size()) != next_.text;
  if (may_be_secret) FailAt(next_, Format("expected {}", what));
  FailAt(next_, Format("expected {}, but {}", what,
                       AtEnd() ? "the statement ends" : "found " + Excerpt(next_.Value())));
}

void SqlCursor::FailAt(const Token& token, std::string_view problem) const {
  Fail(ErrorCode::kInvalidArgument, "Syntax error: {}, at {}", problem, PointAt(sql_, token.offset));
}

std::string DoubleQuoted(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string QuotedList(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), DoubleQuoted);
  return Join(names, ", ");
}

std::string QuoteName(std::string_view name) {
  if (!name.empty() && StartsWord(name[0]) && std::ranges::all_of(name, ContinuesWord))
    return std::string(name);
  std::string result = "`";
  for (const char c : name) result.append(c == '`' ? 2 : 1, c);
  return result + "`";
}

}  // namespace lochan

#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace lochan {

struct Token {
  enum class Kind : std::uint8_t {
    kEnd,
    kWord,
    kQuotedName,  ///< "name" or `name`
    kString,
    kNumber,
    kSymbol,        ///< One character.
    kUnterminated,  ///< A quote or comment that the text ends inside.
  };

  Kind kind = Kind::kEnd;
  std::string_view text;  ///< As written, quotes included.
  std::size_t offset = 0;

  std::size_t end() const { return offset + text.size(); }
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  /// Whether the token is the keyword or symbol `word`, in any letter case.
  bool Is(std::string_view word) const;
  /// The text without its quotes.
  std::string Value() const;
};

/// The token at or after `offset`, past white space and comments.
Token ReadToken(std::string_view sql, std::size_t offset);

/// `sql` with stars in place of the address and the options of each ATTACH, which may be secret. Nothing
/// moves.
std::string MaskAttachments(std::string_view sql);

/// "line 2, column 7", then that line of `sql` with a caret under `offset`.
std::string PointAt(std::string_view sql, std::size_t offset);

/// Walks over SQL text for a hand-written parser. Its errors give the line and column.
class SqlCursor {
 public:
  explicit SqlCursor(std::string_view sql, std::size_t offset = 0)
      : sql_(sql), next_(ReadToken(sql, offset)) {}

  std::string_view sql() const { return sql_; }
  const Token& Peek() const { return next_; }
  Token PeekSecond() const { return ReadToken(sql_, next_.end()); }
  bool AtEnd() const { return next_.kind == Token::Kind::kEnd; }
  Token Take();

  /// Moves past `words` if they all come next.
  bool Accept(std::initializer_list<std::string_view> words);
  bool Accept(std::string_view word) { return Accept({word}); }
  void Expect(std::string_view word);

  /// If the next token is of the wrong kind, these throw a syntax error that says "expected <what>".
  std::string TakeName(std::string_view what);
  std::string TakeString(std::string_view what);
  std::int32_t TakeInteger(std::string_view what, std::int32_t min, std::int32_t max);

  [[noreturn]] void Expected(std::string_view what) const;
  [[noreturn]] void FailAt(const Token& token, std::string_view problem) const;

 private:
  std::string_view sql_;
  Token next_;
};

/// `name`, in back quotes if it needs them.
std::string QuoteName(std::string_view name);
/// A name for DuckDB's SQL.
std::string DoubleQuoted(std::string_view name);
/// `"a", "b"`
std::string QuotedList(std::vector<std::string> names);

}  // namespace lochan

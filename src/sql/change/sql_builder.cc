#include "sql/change/sql_builder.h"

#include <algorithm>

namespace lochan {

SqlBuilder& SqlBuilder::operator<<(std::string_view own) {
  sql_ += own;
  return *this;
}

SqlBuilder& SqlBuilder::operator<<(const QueryText& piece) {
  pieces_.push_back({sql_.size(), piece});
  return *this << piece.script.substr(piece.begin, piece.end - piece.begin);
}

SqlBuilder& SqlBuilder::operator<<(const SqlBuilder& other) {
  for (const Piece& piece : other.pieces_) pieces_.push_back({sql_.size() + piece.offset, piece.origin});
  return *this << other.sql_;
}

QueryText SqlBuilder::text() const {
  // An offset in lochan's own text is taken for the end of the piece before it.
  const auto point_at = [this](std::size_t offset) -> std::string {
    if (pieces_.empty()) return "the statement";
    const auto after = std::ranges::upper_bound(pieces_, offset, {}, &Piece::offset);
    const auto& [start, origin] = after == pieces_.begin() ? *after : *(after - 1);
    return PointAt(origin.script, std::min(origin.begin + std::max(offset, start) - start, origin.end));
  };
  return {sql_, 0, sql_.size(), point_at};
}

SqlBuilder Bracketed(const QueryText& expression) { return SqlBuilder("(") << expression << ")"; }

std::vector<Token> TokensOf(const QueryText& text) {
  std::vector<Token> tokens;
  for (SqlCursor cursor(text.script.substr(0, text.end), text.begin); !cursor.AtEnd();)
    tokens.push_back(cursor.Take());
  return tokens;
}

}  // namespace lochan

#pragma once

#include <vector>

#include "base/sql_cursor.h"
#include "session/names.h"

namespace lochan {

/// SQL that is put together from lochan's own text and pieces of the user's. An error in such a piece points
/// at the user's statement, and not at this.
class SqlBuilder {
 public:
  SqlBuilder() = default;
  explicit SqlBuilder(std::string own) : sql_(std::move(own)) {}

  SqlBuilder& operator<<(std::string_view own);
  SqlBuilder& operator<<(const QueryText& piece);
  SqlBuilder& operator<<(const SqlBuilder& other);

  bool empty() const { return sql_.empty(); }

  /// Valid until this changes or ends.
  QueryText text() const;

 private:
  struct Piece {
    std::size_t offset;  ///< In sql_.
    QueryText origin;
  };

  std::string sql_;
  std::vector<Piece> pieces_;
};

/// A user's expression in brackets, so that it stays one operand.
SqlBuilder Bracketed(const QueryText& expression);

std::vector<Token> TokensOf(const QueryText& text);

}  // namespace lochan

#pragma once

#include "sql/parser/statement.h"

namespace lochan {

/// The first statement at or after `offset`, without its `;`. Nothing if only comments and white space are
/// left.
std::optional<QueryText> FindStatement(std::string_view script, std::size_t offset);

/// Throws an error that points at the place.
Statement ParseStatement(const QueryText& text);

}  // namespace lochan

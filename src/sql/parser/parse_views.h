#pragma once

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

/// The statements about views and macros. Each function gives nothing, and takes no token, if the statement
/// is about something else.
namespace lochan {

/// What follows CREATE [OR REPLACE]. `first` is the statement's first token.
std::optional<Statement> ParseCreateViewOrMacro(SqlCursor& cursor, const Token& first, bool or_replace);
/// What follows DROP.
std::optional<Statement> ParseDropViewOrMacro(SqlCursor& cursor);
/// What follows ALTER.
std::optional<Statement> ParseAlterView(SqlCursor& cursor);

}  // namespace lochan

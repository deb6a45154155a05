#pragma once

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

/// The statements that change rows. Their expressions are DuckDB's to parse, so here only their ends are
/// found.
namespace lochan {

/// Each starts after the statement's first word.
statement::Delete ParseDelete(SqlCursor& cursor);
statement::Update ParseUpdate(SqlCursor& cursor);
statement::Merge ParseMerge(SqlCursor& cursor);

/// The condition of REPLACE WHERE.
QueryText ParseConditionBeforeQuery(SqlCursor& cursor);

/// An expression, up to one of `ends` outside its brackets. `what` is for the message if there is none.
QueryText ParseExpression(SqlCursor& cursor, std::string_view what,
                          std::initializer_list<std::string_view> ends);

}  // namespace lochan

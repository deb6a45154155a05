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

}  // namespace lochan

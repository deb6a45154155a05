#pragma once

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

/// Each starts after the statement's first word.
namespace lochan {

Statement ParseAlter(SqlCursor& cursor);
Statement ParseAnalyze(SqlCursor& cursor);
Statement ParseCall(SqlCursor& cursor);
Statement ParseRepair(SqlCursor& cursor);
Statement ParseTruncate(SqlCursor& cursor);

}  // namespace lochan

#pragma once

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

/// Each starts after the statement's first words.
namespace lochan {

statement::DescribeHistory ParseDescribeHistory(SqlCursor& cursor);
statement::Restore ParseRestore(SqlCursor& cursor);
statement::Vacuum ParseVacuum(SqlCursor& cursor);
statement::Optimize ParseOptimize(SqlCursor& cursor);

}  // namespace lochan

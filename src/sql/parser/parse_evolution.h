#pragma once

#include <optional>

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

namespace lochan {

/// The clauses of ALTER TABLE that change columns, partitioning, sort order, tags and branches. Nothing, with
/// no token taken, if another clause comes next.
std::optional<Statement> ParseEvolution(SqlCursor& cursor, const TableReference& table);

}  // namespace lochan

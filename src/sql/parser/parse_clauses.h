#pragma once

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

/// Pieces that several statements share.
namespace lochan {

/// Names of databases and tables are folded to lower case.
std::string ParseDatabaseName(SqlCursor& cursor);
/// The name of a branch, as in `t$branch_Fix`, keeps its case.
std::string FoldTableName(std::string_view name);
TableReference ParseTableReference(SqlCursor& cursor);

/// A table's name outside a statement: `orders`, `sales.orders`.
TableReference ParseTableName(std::string_view text);

/// `(a, b)`
std::vector<std::string> ParseNameList(SqlCursor& cursor, std::string_view what);

/// `(dt = '2026-05-01', hh)`
PartitionSpec ParsePartitionSpec(SqlCursor& cursor);

/// The same, but a key may also be compared with its value: `(dt < '2026-05-01', hh = 3)`.
std::vector<statement::PartitionComparison> ParsePartitionComparisons(SqlCursor& cursor);

/// An option's key: in quotes, or bare with its dots and dashes.
std::string ParseOptionKey(SqlCursor& cursor);

/// `('key' = 'value', ...)`
Properties ParseProperties(SqlCursor& cursor);

bool StartsQuery(const SqlCursor& cursor);

/// The rest of the statement, which must be a query.
QueryText ParseQuery(SqlCursor& cursor);

/// The rest of the statement, from `first` on.
QueryText TakeRest(SqlCursor& cursor, const Token& first);

/// Refuses valid SQL that lochan lacks, pointing at the next token.
[[noreturn]] void Unsupported(const SqlCursor& cursor, std::string_view what, std::string_view instead);

}  // namespace lochan

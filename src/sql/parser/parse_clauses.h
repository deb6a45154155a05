#pragma once

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

/// Pieces that several statements share.
namespace lochan {

/// Names of databases and tables are folded to lower case.
/// A text, a number or a Boolean, as text.
std::string ParseLiteral(SqlCursor& cursor);

std::string ParseDatabaseName(SqlCursor& cursor);
/// The name of a branch, as in `t$branch_Fix`, keeps its case.
std::string FoldTableName(std::string_view name);
/// The table that a name of one or more parts means.
TableReference ReferenceOf(std::vector<std::string> parts);
TableReference ParseTableReference(SqlCursor& cursor);

/// A table's name outside a statement: `orders`, `sales.orders`.
TableReference ParseTableName(std::string_view text);

/// `(a, b)`
std::vector<std::string> ParseNameList(SqlCursor& cursor, std::string_view what);

/// `address.city`
ColumnPath ParseColumnPath(SqlCursor& cursor);
/// `ts`, `days(ts)` or `bucket(16, id)`.
KeyTerm ParseKeyTerm(SqlCursor& cursor);
/// What follows DEFAULT. Nothing for NULL.
std::optional<std::string> ParseDefault(SqlCursor& cursor);
/// What follows a column's name: `type [NOT NULL] [DEFAULT value] [COMMENT 'text']`, the last three in any
/// order.
Field ParseColumnNamed(SqlCursor& cursor, std::string name);
/// `(dt = '2026-05-01', hh)`
PartitionSpec ParsePartitionSpec(SqlCursor& cursor);

/// The same, but a key may also be compared with its value: `(dt < '2026-05-01', hh = 3)`.
std::vector<statement::PartitionComparison> ParsePartitionComparisons(SqlCursor& cursor);

/// An option's key: in quotes, or bare with its dots and dashes.
std::string ParseOptionKey(SqlCursor& cursor);

/// `('key' = 'value', ...)`
Properties ParseProperties(SqlCursor& cursor, std::string (*parse_value)(SqlCursor&) = ParseLiteral);

bool StartsQuery(const SqlCursor& cursor);

/// The rest of the statement, which must be a query.
QueryText ParseQuery(SqlCursor& cursor);

/// The rest of the statement, from `first` on.
QueryText TakeRest(SqlCursor& cursor, const Token& first);

/// Refuses valid SQL that lochan lacks, pointing at the next token.
[[noreturn]] void Unsupported(const SqlCursor& cursor, std::string_view what, std::string_view instead);

}  // namespace lochan

#pragma once

#include "session/session.h"
#include "table/writable_table.h"

/// What a change of rows learns from the words of its conditions, and the slips that it refuses there.
namespace lochan {

/// A column of the table that a condition compares with a column of something else.
struct ComparedColumn {
  int column;
  std::string other;
};

/// Finds each `x = y` and `x IN (SELECT y FROM`. `alias` is the table's.
std::vector<ComparedColumn> ComparedColumns(const WritableTable& table, const std::string& alias,
                                            const QueryText& condition);

/// Refuses a condition on a partition key that has a scheduler's variable, such as '{{ ds }}', left in it.
void RefuseUnfilledVariables(const WritableTable& table, const QueryText& condition);

/// Refuses `id IN (SELECT id FROM list)` if the list has no such column. SQL would take the table's own, and
/// so select every row.
void RefuseOwnColumnAsList(Session& session, const WritableTable& table, const QueryText& condition,
                           const InputHints& hints);

/// Starts a query that looks at the statement's inputs ahead of the query that changes rows. Null if it names
/// a pipe, which can be read only once.
std::unique_ptr<RunningQuery> LookAhead(Session& session, const QueryText& query, const InputHints& hints);

}  // namespace lochan

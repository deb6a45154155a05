#pragma once

#include "sql/change/change_query.h"
#include "sql/change/source_keys.h"

namespace lochan {

/// How a statement that joins its table with a source makes its query.
struct JoinedChange {
  ChangeJoin join;
  /// All its conditions, the join's included.
  std::vector<QueryText> conditions;
  /// It changes rows of the table that match no row of the source.
  bool reads_unmatched_rows = false;
  /// Adds the branches. `source` has its alias.
  std::function<void(ChangeQuery& query, const SqlBuilder& source, const SourceKeys& keys)> build;
};

/// Runs and commits such a statement. If the source is too large for the query's memory, both sides are
/// divided on disk by a hash of the columns that the join equates, and the query runs once for each part.
Result ChangeByJoin(Session& session, const std::shared_ptr<const WritableTable>& table,
                    const JoinedChange& change);

}  // namespace lochan

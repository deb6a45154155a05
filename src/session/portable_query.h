#pragma once

#include <string>
#include <string_view>

namespace lochan {

struct Portability {
  /// The first piece of the query that may mean something else in lochan. Empty if there is none.
  std::string obstacle;
  /// Whether it selects `*`.
  bool has_star = false;
};

/// Checks whether a query in the SQL of Spark, Hive, Flink or Trino means the same in lochan. It accepts only
/// columns, joins, comparisons with integers and plain text, grouping, and a few aggregates. Engines differ
/// in most of the rest: division, casts, double quotes, backslashes, the order of nulls, and many functions.
Portability CheckPortability(std::string_view query);

}  // namespace lochan

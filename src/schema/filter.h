#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "schema/value.h"

namespace lochan {

/// What is known of one column's values in some set of rows. The default knows nothing.
struct Bounds {
  Value min;  ///< Null if unknown. NaN is not counted.
  Value max;
  bool may_have_nulls = true;
  bool may_have_values = true;
  bool may_have_nan = false;

  static Bounds Exactly(const Value& value) { return {value, value, IsNull(value), !IsNull(value)}; }
};

/// A condition that every wanted row meets. Scans use it to skip partitions and row groups, so they
/// may still return rows that fail it. Values compare as in Compare().
struct Filter {
  enum class Op : std::uint8_t {
    kAnd,
    kOr,
    kIn,
    kNotIn,
    kLess,
    kLessEqual,
    kGreater,
    kGreaterEqual,
    kIsNull,
    kNotNull
  };

  Op op = Op::kAnd;           ///< With no operands, kAnd is always true.
  int column = -1;            ///< A position in the table's schema.
  std::vector<Value> values;  ///< Of the column's type, not null, and sorted.
  std::vector<Filter> operands;

  static Filter Test(int column, Op op, std::vector<Value> values = {});

  bool is_always_true() const { return op == Op::kAnd && operands.empty(); }

  /// False only if no row within the bounds can meet the condition.
  bool MayMatch(const std::function<Bounds(int column)>& bounds) const;

  /// Every value, null included, that `of_column` can have in a matching row. Nothing if the condition does
  /// not limit the column to a list of values.
  std::optional<std::vector<Value>> Candidates(int of_column) const;
};

}  // namespace lochan

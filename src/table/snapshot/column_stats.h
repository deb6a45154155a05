#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "schema/value.h"

namespace lochan {

/// Which statistics a manifest keeps for a column.
struct StatsMode {
  /// Reads `none`, `counts`, `full` or `truncate(n)`.
  static StatsMode Parse(std::string_view text);

  bool counts = true;
  bool bounds = true;
  std::size_t length = SIZE_MAX;  ///< Text bounds are cut to this many characters.
};

/// Gathers a column's counts, and its smallest and largest value other than NaN. A nested column has only
/// counts.
class ColumnStats {
 public:
  void Add(const arrow::Array& values);
  void Add(const Value& value);

  /// Of the values that came in arrays, nulls included.
  std::int64_t count() const { return count_; }
  std::int64_t nulls() const { return nulls_; }
  std::int64_t nans() const { return nans_; }
  const Value& min() const { return min_; }
  const Value& max() const { return max_; }
  /// A lower and an upper bound, of at most `length` characters or bytes. Each is null if there is none.
  std::pair<Value, Value> BoundsFor(const DataType& type, std::size_t length = SIZE_MAX) const;

 private:
  Value min_;
  Value max_;
  std::int64_t count_ = 0;
  std::int64_t nulls_ = 0;
  std::int64_t nans_ = 0;
};

}  // namespace lochan

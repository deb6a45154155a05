#pragma once

#include <arrow/type_fwd.h>

#include "schema/filter.h"
#include "table/paimon/metadata/manifest.h"

namespace lochan::paimon {

/// Which statistics a manifest keeps for a column.
struct StatsMode {
  /// Reads `none`, `counts`, `full` or `truncate(n)`.
  static StatsMode Parse(std::string_view text);

  bool counts = true;
  bool bounds = true;
  std::size_t length = SIZE_MAX;  ///< Text bounds are cut to this many characters.
};

/// A column's null count, and its smallest and largest value. A column of bytes, of a nested type, or with a
/// NaN has no bounds.
class ColumnStats {
 public:
  void Add(const arrow::Array& values);
  void Add(const Value& value);

  const Value& min() const { return min_; }
  const Value& max() const { return max_; }

  /// `modes` is empty for full statistics, or has one for each column.
  static Stats Encode(const std::vector<Field>& fields, std::span<const ColumnStats> columns,
                      std::span<const StatsMode> modes = {});

 private:
  Value min_;
  Value max_;
  std::int64_t nulls_ = 0;
  bool unbounded_ = false;
};

/// The bounds of the column at `position` in `stats`. `rows` is how many rows the statistics cover, if that
/// is known.
Bounds BoundsOf(const Stats& stats, std::size_t position, const DataType& type,
                std::optional<std::int64_t> rows);

}  // namespace lochan::paimon

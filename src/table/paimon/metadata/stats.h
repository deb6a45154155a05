#pragma once

#include <arrow/type_fwd.h>

#include "schema/filter.h"
#include "table/paimon/metadata/manifest.h"

namespace lochan::paimon {

/// How much a manifest says of a column.
struct StatsMode {
  /// Reads `none`, `counts`, `full` or `truncate(n)`.
  static StatsMode Parse(std::string_view text);

  bool counts = true;
  bool bounds = true;
  std::size_t length = SIZE_MAX;  ///< Of text, in characters.
};

/// The nulls and the smallest and largest value of a column. It has no bounds with NaN, bytes or nested
/// types.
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

/// What statistics say of one of their columns. `rows` is how many they cover, if that is known.
Bounds BoundsOf(const Stats& stats, std::size_t position, const DataType& type,
                std::optional<std::int64_t> rows);

}  // namespace lochan::paimon

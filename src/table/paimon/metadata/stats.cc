#include "table/paimon/metadata/stats.h"

#include <arrow/api.h>

#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan::paimon {

Stats EncodeStats(const std::vector<Field>& fields, std::span<const ColumnStats> columns,
                  std::span<const StatsMode> modes) {
  Stats stats;
  std::vector<Value> mins(fields.size());
  std::vector<Value> maxes(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const StatsMode mode = modes.empty() ? StatsMode() : modes[i];
    stats.null_counts.push_back(mode.counts ? std::optional(columns[i].nulls()) : std::nullopt);
    if (!mode.bounds || columns[i].nans() > 0 || (fields[i].type.is_bytes() && !modes.empty())) continue;
    std::tie(mins[i], maxes[i]) = columns[i].BoundsFor(fields[i].type, mode.length);
    if (IsNull(maxes[i])) mins[i] = {};
  }
  stats.min = EncodeRow(fields, mins);
  stats.max = EncodeRow(fields, maxes);
  return stats;
}

Bounds BoundsOf(const Stats& stats, std::size_t position, const DataType& type,
                std::optional<std::int64_t> rows) {
  if (position >= FieldCount(stats.min) || position >= FieldCount(stats.max) || type.is_nested()) return {};
  const std::int64_t nulls =
      position < stats.null_counts.size() ? stats.null_counts[position].value_or(-1) : -1;
  Bounds bounds{DecodeField(stats.min, position, type), DecodeField(stats.max, position, type), nulls != 0,
                !rows || nulls != *rows, type.is_floating()};
  for (Value* bound : {&bounds.min, &bounds.max}) {
    if (const auto* real = std::get_if<double>(bound); real != nullptr && std::isnan(*real)) *bound = {};
  }
  return bounds;
}

}  // namespace lochan::paimon

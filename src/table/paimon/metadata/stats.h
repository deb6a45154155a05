#pragma once

#include <arrow/type_fwd.h>

#include "schema/filter.h"
#include "table/paimon/metadata/manifest.h"
#include "table/snapshot/column_stats.h"

namespace lochan::paimon {

/// `modes` is empty for full statistics, or has one for each column. A column with a NaN has no bounds, and
/// with `modes` neither has one of bytes.
Stats EncodeStats(const std::vector<Field>& fields, std::span<const ColumnStats> columns,
                  std::span<const StatsMode> modes = {});

/// The bounds of the column at `position` in `stats`. `rows` is how many rows the statistics cover, if that
/// is known.
Bounds BoundsOf(const Stats& stats, std::size_t position, const DataType& type,
                std::optional<std::int64_t> rows);

}  // namespace lochan::paimon

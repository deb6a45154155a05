#pragma once

#include "table/table.h"
#include "table/write_mode.h"

namespace lochan {

/// Which partitions an operation is about, in a form that lets a listing skip the others.
struct PartitionSelector {
  /// Whether a partition, or any below a leading run of values, is selected.
  std::function<bool(const Partition&)> may_contain = [](const Partition&) { return true; };
  /// Every value that the next key can have after `prefix`, if they are known.
  std::function<std::optional<std::vector<Value>>(const Partition& prefix)> candidates =
      [](const Partition&) { return std::nullopt; };
  /// Keys past this many play no part.
  std::size_t depth = 0;

  /// The partitions that start with any of `prefixes`.
  static PartitionSelector Under(const std::vector<Partition>& prefixes);

  /// The partitions that have the pattern's values.
  static PartitionSelector With(const PartitionPattern& pattern);

  /// The partitions that fit any of the patterns.
  static PartitionSelector WithAny(const std::vector<PartitionPattern>& patterns);

  /// The partitions that may hold rows for a scan. `filter` must outlive the result.
  static PartitionSelector Matching(const ScanFilter& filter, std::vector<int> key_columns);
};

}  // namespace lochan

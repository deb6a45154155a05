#pragma once

#include <cstdint>
#include <optional>

namespace lochan {

/// The size of a partition. A field without a value is unknown, which is never the same as zero.
struct PartitionStatistics {
  std::optional<std::int64_t> record_count;
  std::optional<std::int64_t> file_size_in_bytes;
  std::optional<std::int64_t> file_count;
  std::optional<std::int64_t> last_update_millis;  ///< Since 1970.

  /// Adds the statistics of another set of files. A sum is unknown if either of its terms is.
  void Add(const PartitionStatistics& other);

  bool operator==(const PartitionStatistics&) const = default;
};

}  // namespace lochan

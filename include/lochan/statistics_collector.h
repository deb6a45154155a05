#pragma once

#include <map>
#include <string>
#include <vector>

#include "lochan/lake.h"
#include "lochan/partition_statistics.h"

namespace lochan {

/// Measures a directory table's partitions from storage, as ANALYZE TABLE does, and stores nothing. It counts
/// exactly the files that a scan reads. The lake's `format-table.statistics.parallelism` bounds the requests
/// in flight.
class StatisticsCollector {
 public:
  enum class Depth : std::uint8_t {
    kListing,  ///< Files, bytes and the newest file's time. Row counts are unknown.
    kFooters,  ///< Also rows: 0 without files, and unknown if a footer cannot be read or the format has none.
  };

  /// `table` is `name` or `database.name`, as in SQL. The lake must outlive the collector.
  StatisticsCollector(Lake& lake, std::string table) : lake_(lake), table_(std::move(table)) {}

  /// Returns statistics by partition name, as SHOW PARTITIONS spells it. `partitions` are written
  /// `dt=2026-05-01,hh=3`; an empty list means all. A partition that does not exist is left out. Throws if
  /// any listing fails, since a partial listing would look like lost files.
  std::map<std::string, PartitionStatistics> Collect(Depth depth,
                                                     const std::vector<std::string>& partitions = {}) const;

 private:
  Lake& lake_;
  std::string table_;
};

}  // namespace lochan

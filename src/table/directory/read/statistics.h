#pragma once

#include "lochan/statistics_collector.h"
#include "table/directory/read/list_partitions.h"

namespace lochan {

/// How many listings and footer reads a measurement has in flight.
std::size_t StatisticsWidth(const DirectoryTable& table);

/// For each of the directories' files in turn, the rows that its footer gives. Nothing, with a warning, where
/// the footer cannot be read; and nothing for a format without footers.
std::vector<std::optional<std::int64_t>> CountRowsInFooters(
    const DirectoryTable& table, const std::vector<PartitionDirectory>& directories);

using RowCounter = std::function<std::vector<std::optional<std::int64_t>>(
    const DirectoryTable&, const std::vector<PartitionDirectory>&)>;

/// The statistics of each listed directory.
std::vector<PartitionStatistics> Measure(const DirectoryTable& table,
                                         const std::vector<PartitionDirectory>& directories,
                                         StatisticsCollector::Depth depth,
                                         const RowCounter& count_rows = CountRowsInFooters);

/// A partition with the statistics of all its directories together.
struct PartitionSummary {
  std::string name;  ///< As PartitionNames::Display() gives it.
  PartitionStatistics statistics;
  bool done = false;
};

/// `directories` are ordered by value, and `statistics` has an entry for each.
std::vector<PartitionSummary> SummarizeByValue(const DirectoryTable& table,
                                               const std::vector<PartitionDirectory>& directories,
                                               const std::vector<PartitionStatistics>& statistics);

}  // namespace lochan

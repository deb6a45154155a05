#include "table/directory/read/statistics.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/option_list.h"

namespace lochan {

std::size_t StatisticsWidth(const DirectoryTable& table) {
  return static_cast<std::size_t>(
      std::max<std::int64_t>(1, table.options().Number(option::kStatisticsParallelism)));
}

std::vector<std::optional<std::int64_t>> CountRowsInFooters(
    const DirectoryTable& table, const std::vector<PartitionDirectory>& directories) {
  std::vector<const FileInfo*> files;
  for (const PartitionDirectory& directory : directories) {
    for (const FileInfo& file : directory.files) files.push_back(&file);
  }
  std::vector<std::optional<std::int64_t>> counts(files.size());
  std::vector<std::string> problems(files.size());
  ForEach(
      table.context(), StatisticsWidth(table), files.size(),
      [&](std::size_t i) {
        try {
          counts[i] = table.format()->CountRows({table.storage(), *files[i]});
        } catch (const std::exception&) {
          problems[i] = ReadError(files[i]->path).what();
        }
      },
      "reading footers");
  table.context().ThrowIfCancelled();
  std::erase(problems, "");
  if (!problems.empty()) {
    table.context().Warn(Format("{} could not be read, so some row counts are unknown. {}",
                                Counted(std::ssize(problems), "footer"), problems[0]));
  }
  return counts;
}

std::vector<PartitionStatistics> Measure(const DirectoryTable& table,
                                         const std::vector<PartitionDirectory>& directories,
                                         StatisticsCollector::Depth depth, const RowCounter& count_rows) {
  const bool count = depth == StatisticsCollector::Depth::kFooters;
  const auto counts = count ? count_rows(table, directories) : std::vector<std::optional<std::int64_t>>();
  std::vector<PartitionStatistics> result;
  std::size_t next = 0;
  for (const PartitionDirectory& directory : directories) {
    PartitionStatistics rows{count ? std::optional<std::int64_t>(0) : std::nullopt};
    for (std::size_t i = 0; count && i < directory.files.size(); ++i) rows.Add({counts[next++]});
    result.push_back(directory.Measure());
    result.back().record_count = rows.record_count;
  }
  return result;
}

std::vector<PartitionSummary> SummarizeByValue(const DirectoryTable& table,
                                               const std::vector<PartitionDirectory>& directories,
                                               const std::vector<PartitionStatistics>& statistics) {
  std::vector<PartitionSummary> result;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    if (i == 0 || !HasPrefix(directories[i].values, directories[i - 1].values))
      result.push_back({table.names().Display(directories[i].values), {0, 0, 0}});
    result.back().statistics.Add(statistics[i]);
    result.back().done = result.back().done || directories[i].marked_millis;
  }
  return result;
}

}  // namespace lochan

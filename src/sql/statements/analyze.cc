#include "sql/statements/analyze.h"

#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "sql/parser/parse_clauses.h"
#include "sql/statements/execute.h"
#include "table/abilities.h"
#include "table/packed.h"
#include "table/partition_spec.h"

namespace lochan {
namespace {

using FileBatch = std::pair<TableDefinition, std::vector<FileInfo>>;

constexpr std::string_view kAnalyze = "ANALYZE TABLE";

StatisticsCollector::Depth DepthOf(const statement::Analyze& analyze) {
  return analyze.noscan ? StatisticsCollector::Depth::kListing : StatisticsCollector::Depth::kFooters;
}

}  // namespace

Result Execute(Session& session, const statement::Analyze& analyze) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(analyze.table);
  return PartitionDirectoriesOf(*table, kAnalyze).Analyze(analyze.partition, DepthOf(analyze), nullptr);
}

Result AnalyzeElsewhere(Session& session, const statement::Analyze& analyze,
                        const std::function<RowCounts(const std::vector<std::string>&)>& spread) {
  constexpr std::size_t kBatchFiles = 64;
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(analyze.table);
  const auto count_rows = [&](const std::vector<FileInfo>& files) {
    std::vector<std::string> batches;
    for (const auto batch : std::views::chunk(files, kBatchFiles))
      batches.push_back(Pack(FileBatch{table->definition(), {batch.begin(), batch.end()}}));
    RowCounts counts = batches.empty() ? RowCounts() : spread(batches);
    if (counts.size() != files.size())
      Fail(ErrorCode::kIo, "The workers counted {} of {}. Run it again.", counts.size(),
           Counted(std::ssize(files), "file"));
    return counts;
  };
  return PartitionDirectoriesOf(*table, kAnalyze).Analyze(analyze.partition, DepthOf(analyze), count_rows);
}

RowCounts CountRowsOf(const Session& session, std::string_view batch) {
  auto [table, files] = Unpack<FileBatch>(batch);
  return PartitionDirectoriesOf(*session.OpenWritable(table), kAnalyze).CountRows(std::move(files));
}

std::map<std::string, PartitionStatistics> StatisticsCollector::Collect(
    Depth depth, const std::vector<std::string>& partitions) const {
  const std::shared_ptr<const WritableTable> table = lake_.session_->OpenWritable(ParseTableName(table_));
  const PartitionDirectories& directories = PartitionDirectoriesOf(*table, "StatisticsCollector");
  return directories.CollectStatistics(
      partitions.empty() ? std::vector<Partition>() : ParsePartitions(*table, partitions), depth);
}

}  // namespace lochan

#include "sql/statements/analyze.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "sql/parser/parse_clauses.h"
#include "sql/partition_spec.h"
#include "sql/results.h"
#include "sql/statements/execute.h"
#include "table/directory/read/read_view.h"
#include "table/directory/read/statistics.h"
#include "table/packed.h"

namespace lochan {
namespace {

using FileBatch = std::pair<TableDefinition, std::vector<FileInfo>>;

Result Analyze(Session& session, const statement::Analyze& analyze, const RowCounter& count_rows) {
  const std::shared_ptr<const DirectoryTable> table = session.OpenDirectory(analyze.table, "ANALYZE TABLE");
  PartitionRegistry& registry = RequireRegistry(session, *table, "ANALYZE TABLE");
  const Partition prefix = BoundSpec(*table, analyze.partition).Prefix(*table);
  const PartitionSelector selector = PartitionSelector::Under({prefix});
  std::vector<PartitionDirectory> directories = RegisteredPartitions(*table, selector);
  if (directories.empty() && !prefix.empty()) {
    Fail(ErrorCode::kNotFound,
         "{} has no registered partition under {}. SHOW PARTITIONS lists them, and MSCK REPAIR TABLE "
         "registers new ones.",
         table->name(), table->names().Display(prefix));
  }
  if (const auto moved = std::ranges::find_if(directories, &PartitionDirectory::custom_location);
      moved != directories.end()) {
    Fail(ErrorCode::kUnsupported,
         "ANALYZE cannot measure {}, which is at a custom location. Name the other partitions with PARTITION "
         "(...).",
         table->names().Display(moved->values));
  }
  const std::string what = Format("{} of {}", Counted(std::ssize(directories), "partition"), table->name());
  if (session.dry_run()) return DryRunResult("replace the statistics of " + what);

  SettledListing listing = ListSettled(*table, selector, Purpose::kMeasuring, [&] {
    return ListPartitions(*table, selector, StatisticsWidth(*table));
  });
  directories = std::move(listing.directories);
  using enum StatisticsCollector::Depth;
  const std::vector<PartitionStatistics> measured =
      Measure(*table, directories, analyze.noscan ? kListing : kFooters, count_rows);
  std::vector<RegisteredPartition> entries;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    PartitionStatistics& statistics = entries.emplace_back(directories[i].name, "", measured[i]).statistics;
    const PartitionStatistics& stored = *directories[i].registered;
    // NOSCAN keeps a known count, unless it is a zero from before there were files.
    if (analyze.noscan && (stored.record_count != 0 || stored.file_count == statistics.file_count))
      statistics.record_count = stored.record_count;
    if (!statistics.last_update_millis) statistics.last_update_millis = stored.last_update_millis;
  }
  std::vector<std::string> skipped;
  ChangeRegistry(*table, listing, [&](const Touched& touched) {
    std::vector<RegisteredPartition> current;
    skipped.clear();
    for (std::size_t i = 0; i < entries.size(); ++i)
      touched.contains(directories[i].values) ? skipped.push_back(table->Describe(directories[i].values))
                                              : current.push_back(entries[i]);
    registry.UpdateStatistics(current);
  });
  if (!skipped.empty())
    table->context().Warn(
        Format("Written meanwhile, so left with their commits' statistics: {}", JoinSome(skipped)));
  return {.note = Format("Analyzed {}.", what)};
}

}  // namespace

Result Execute(Session& session, const statement::Analyze& analyze) {
  return Analyze(session, analyze, CountRowsInFooters);
}

Result AnalyzeElsewhere(Session& session, const statement::Analyze& analyze,
                        const std::function<RowCounts(const std::vector<std::string>&)>& spread) {
  constexpr std::size_t kBatchFiles = 64;
  return Analyze(session, analyze,
                 [&](const DirectoryTable& table, const std::vector<PartitionDirectory>& directories) {
                   std::vector<FileInfo> files;
                   for (const PartitionDirectory& directory : directories)
                     std::ranges::copy(directory.files, std::back_inserter(files));
                   std::vector<std::string> batches;
                   for (const auto batch : std::views::chunk(files, kBatchFiles))
                     batches.push_back(Pack(FileBatch{table.definition(), {batch.begin(), batch.end()}}));
                   RowCounts counts = batches.empty() ? RowCounts() : spread(batches);
                   if (counts.size() != files.size())
                     Fail(ErrorCode::kIo, "The workers counted {} of {}. Run it again.", counts.size(),
                          Counted(std::ssize(files), "file"));
                   return counts;
                 });
}

RowCounts CountRowsOf(const Session& session, std::string_view batch) {
  auto [table, files] = Unpack<FileBatch>(batch);
  return CountRowsInFooters(*session.OpenDirectory(std::move(table)), {{.files = std::move(files)}});
}

std::map<std::string, PartitionStatistics> StatisticsCollector::Collect(
    Depth depth, const std::vector<std::string>& partitions) const {
  const std::shared_ptr<const DirectoryTable> table =
      lake_.session_->OpenDirectory(ParseTableName(table_), "StatisticsCollector");
  const PartitionSelector selector = partitions.empty()
                                         ? PartitionSelector()
                                         : PartitionSelector::Under(ParsePartitions(*table, partitions));
  const std::vector<PartitionDirectory> directories =
      ListSettledPartitions(*table, selector, Purpose::kMeasuring, StatisticsWidth(*table));
  std::map<std::string, PartitionStatistics> result;
  for (const PartitionSummary& summary :
       SummarizeByValue(*table, directories, Measure(*table, directories, depth))) {
    result[summary.name] = summary.statistics;
  }
  return result;
}

}  // namespace lochan

#include "table/iceberg/maintain/optimize.h"

#include "options/iceberg_options.h"
#include "table/iceberg/metadata/partition_key.h"
#include "table/iceberg/write/write.h"

namespace lochan::iceberg {
namespace {

// To sort is to rewrite every file. Otherwise a file is rewritten if it has deletes, is of an earlier
// partition spec or is far too large; and a small one if it has a neighbour that is rewritten too. The sizes
// are those of Spark's action.
PlannedFiles ChooseFiles(const IcebergTable& table, const PlannedFiles& files, bool sorts) {
  const auto target = static_cast<double>(table.options().Number(option::kTargetBytes));
  const auto must_go = [&](const Task& task) {
    return sorts || !task.deletes.empty() || task.file.spec_id != table.metadata().default_spec_id ||
           static_cast<double>(task.location.size) > 1.8 * target;
  };
  std::map<std::string, std::vector<std::size_t>> by_partition;
  for (std::size_t i = 0; i < files.tasks.size(); ++i) {
    const Task& task = files.tasks[i];
    if (must_go(task) || static_cast<double>(task.location.size) < 0.75 * target)
      by_partition[PartitionKey(task.file)].push_back(i);
  }
  PlannedFiles chosen;
  PlannedFiles::Renumbering numbers;
  for (const std::vector<std::size_t>& tasks : by_partition | std::views::values) {
    if (tasks.size() == 1 && !must_go(files.tasks[tasks[0]])) continue;
    for (const std::size_t i : tasks) chosen.Take(files, i, numbers);
  }
  return chosen;
}

}  // namespace

WriteSummary Compact(const IcebergTable& table, PlannedFiles files, const RowOrder& order) {
  if (table.snapshot() == nullptr ||
      (files.tasks.empty() && table.snapshot()->Count("total-delete-files") == 0))
    return {table.name()};
  Committer committer(table);
  return StageAndCommit(committer, {SnapshotUpdate::Purpose::kCompact},
                        [&](JobFiles& output, SnapshotUpdate& update) {
                          for (const Task& task : files.tasks) update.removed.push_back(task.file);
                          update.added = CopyRows(table, output, std::move(files), order);
                          // The rows are as old as the snapshot that was read, so equality deletes that have
                          // come since still apply.
                          for (Entry& file : update.added)
                            file.indexed.file.sequence_number = table.snapshot()->sequence_number;
                        });
}

WriteSummary RewriteManifests(const IcebergTable& table) {
  if (table.snapshot() == nullptr) return {table.name()};
  Committer committer(table);
  SnapshotUpdate update{SnapshotUpdate::Purpose::kRelist};
  return CommitSnapshot(committer, update);
}

WriteSummary IcebergTable::Optimize(const ScanPlan& plan, const RowOrder& order) const {
  CheckWritable();
  PlannedFiles files = ChooseFiles(*this, static_cast<const FilesPlan&>(plan).files(), !order.keys.empty());
  if (services().dry_run) return {.table = name(), .deleted_files = std::ssize(files.tasks)};
  return iceberg::Compact(*this, std::move(files), order);
}

}  // namespace lochan::iceberg

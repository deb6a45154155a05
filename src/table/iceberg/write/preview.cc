// What a dry run says of a write.

#include <arrow/api.h>
#include <numeric>

#include "base/arrow_status.h"
#include "table/iceberg/write/row_removal.h"
#include "table/scan/plan_rows.h"
#include "table/write/partition_splitter.h"
#include "table/write/write_steps.h"

namespace lochan::iceberg {
namespace {

// An entry for each partition that the rows go to, with their number.
std::vector<Entry> CountByPartition(const IcebergTable& table, const WriteMode& mode, RowSource& rows) {
  const PartitionColumnsOf partition_columns(table);
  std::vector<int> keys(table.spec().fields.size());
  std::ranges::iota(keys, 0);
  PartitionSplitter splitter(keys);
  std::vector<Field> fields;
  for (const PartitionField& field : table.spec().fields) fields.push_back({field.name, field.type});

  std::vector<int> own(table.schema().fields.size());
  std::ranges::iota(own, 0);
  const std::unique_ptr<RowSource> plain = SelectColumns(RowsFrom([&] { return rows.Next(); }), own);
  std::vector<Entry> added;
  ForEachCheckedBatch(table, mode.kind, *plain, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    std::vector<std::uint32_t> numbers;
    splitter.Assign(
        *arrow::RecordBatch::Make(ToArrowSchema(fields), batch->num_rows(), partition_columns(*batch)),
        numbers);
    for (const std::uint32_t number : numbers) {
      if (number == added.size())
        added.push_back({{{"", table.metadata().default_spec_id, splitter.partitions()[number]}}});
      ++added[number].details.rows;
    }
  });
  return added;
}

}  // namespace

std::vector<PartitionChange> IcebergTable::Preview(const WriteMode& mode, RowSource* rows) const {
  using enum WriteMode::Kind;
  CheckWritable();
  const bool merges_on_read = mode.kind == kRewrite && MergesOnRead(*this);
  const std::vector<Entry> added =
      rows != nullptr ? CountByPartition(*this, mode, *rows) : std::vector<Entry>();
  if (!added.empty()) CheckCanStoreRows(*this);

  RowRemoval removal;
  if (mode.kind == kRewrite) {
    removal = RowRemoval::Of(*this, *mode.removed_rows);
  } else if (mode.kind != kAppend) {
    const PartitionSelection selection = mode.kind == kDynamicOverwrite
                                             ? PartitionSelection::PartitionsOf(*this, added)
                                             : PartitionSelection::Matching(*this, {mode.values});
    SnapshotUpdate unused;
    removal = RowRemoval::Of(*this, selection, unused);
    removal.whole = FilesOf(snapshot_, selection.filter()).Where([&](const Task& task) {
      return selection.ShareOf(metadata(), task.file) == PartitionSelection::Share::kAll;
    });
  }

  std::map<std::int32_t, std::map<Partition, PartitionChange, PartitionLess>> by_spec;
  for (const Entry& entry : added)
    by_spec[entry.file().spec_id][entry.file().partition].rows_added = entry.details.rows;
  for (const PlannedFiles* files : {&removal.whole, &removal.files}) {
    for (const Task& task : files->tasks) {
      PartitionChange& change = by_spec[task.file.spec_id][task.file.partition];
      if (files == &removal.files) {
        AddCount(change.rows_deleted,
                 static_cast<std::int64_t>(removal.rows.at(task.file.path).cardinality()));
      } else {
        AddCount(change.rows_deleted, task.deletes.empty() ? std::optional(task.rows) : std::nullopt);
      }
      if (files == &removal.files && merges_on_read) continue;
      ++change.files_deleted;
      change.bytes_deleted += task.location.size;
    }
  }
  std::vector<PartitionChange> changes;
  for (const auto& [spec, partitions] : by_spec) {
    for (const auto& [values, change] : partitions)
      changes.emplace_back(change).partition = metadata().Spec(spec).Display(values);
  }
  return changes;
}

}  // namespace lochan::iceberg

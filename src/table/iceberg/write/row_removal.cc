#include "table/iceberg/write/row_removal.h"

#include <arrow/api.h>
#include <algorithm>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "options/iceberg_options.h"

namespace lochan::iceberg {
namespace {

std::vector<Field> WithReplacedId(std::vector<Field> columns) {
  columns.push_back({std::string(kRowIdColumn), {TypeKind::kBigInt}});
  return columns;
}

// A changed row has no last update of its own, and so inherits its commit's.
std::shared_ptr<arrow::RecordBatch> WithLineage(const arrow::RecordBatch& rows,
                                                const std::shared_ptr<arrow::Array>& row_ids) {
  const std::vector<Field> lineage = LineageColumns();
  const int count = rows.num_columns();
  return Unwrap(
      Unwrap(rows.AddColumn(count, lineage[0].name, row_ids))
          ->AddColumn(count + 1, lineage[1].name, RepeatValue(lineage[1].type, {}, rows.num_rows())));
}

}  // namespace

RowRemoval RowRemoval::Of(const IcebergTable& table, const RowIds& ids) {
  std::unordered_map<std::string_view, const RowIds::File*> touched;
  for (const RowIds::File& file : ids.files()) {
    if (file.is_removed_whole || !file.removed.isEmpty()) touched.emplace(file.identity.file.path, &file);
  }
  RowRemoval removal;
  // The same delete file has another number in each scan, and must be known by one here.
  std::vector<IcebergTable::Read> reads = table.reads();
  std::erase_if(reads, [](const IcebergTable::Read& read) { return !read.files; });
  const auto has_all = [&](const IcebergTable::Read& read) {
    return std::cmp_greater_equal(
        std::ranges::count_if(read.files->tasks,
                              [&](const Task& task) { return touched.contains(task.location.path); }),
        touched.size());
  };
  const auto found = std::ranges::find_if(reads, has_all);
  const std::shared_ptr<const PlannedFiles> all =
      found != reads.end() ? found->files
                           : std::make_shared<const PlannedFiles>(table.FilesOf(table.snapshot()));

  removal.whole = all->Where([&](const Task& task) {
    return touched.contains(task.location.path) && touched.at(task.location.path)->is_removed_whole;
  });
  removal.files = all->Where([&](const Task& task) {
    return touched.contains(task.location.path) && !touched.at(task.location.path)->is_removed_whole;
  });
  if (removal.whole.tasks.size() + removal.files.tasks.size() != touched.size()) {
    Fail(ErrorCode::kUnsupported,
         "{} lists one data file twice, so its rows cannot be told apart. Rewrite the table with INSERT "
         "OVERWRITE.",
         table.name());
  }
  for (const Task& task : removal.files.tasks)
    removal.rows[task.file.path] = touched.at(task.location.path)->removed;
  return removal;
}

RowRemoval RowRemoval::Of(const IcebergTable& table, const PartitionSelection& replaced,
                          SnapshotUpdate& update) {
  RowRemoval removal;
  if (table.metadata().specs.size() == 1) return removal;
  const PlannedFiles mixed = table.FilesOf(table.snapshot(), replaced.filter()).Where([&](const Task& task) {
    return replaced.ShareOf(table.metadata(), task.file) == PartitionSelection::Share::kUnknown;
  });
  for (const Task& task : mixed.tasks) update.examined.insert(task.file.path);
  removal.rows = replaced.FindRows(mixed);
  removal.files = mixed.Where([&](const Task& task) { return removal.rows.contains(task.file.path); });
  return removal;
}

void RowRemoval::CopyOtherRows(const IcebergTable& table, DataWriter& writer, SnapshotUpdate& update) && {
  for (const Task& task : files.tasks) update.removed.push_back(task.file);
  std::erase_if(files.tasks, [&](const Task& task) {
    return std::cmp_equal(rows.at(task.file.path).cardinality(), task.rows);
  });
  writer.WriteAll(*ReadFiles(table, std::move(files), ColumnsToCopy(table), std::move(rows)));
}

bool MergesOnRead(const IcebergTable& table) {
  const std::string& operation = table.services().note.operation;
  const OptionInfo& mode = operation == "UPDATE"  ? option::kUpdateMode
                           : operation == "MERGE" ? option::kMergeMode
                                                  : option::kDeleteMode;
  if (table.options().Text(mode) != "merge-on-read") return false;
  if (table.metadata().format_version >= 2) return true;
  Fail(ErrorCode::kUnsupported,
       "{} has format version 1, which has no delete files. Set its 'format-version' to '2', or '{}' to "
       "'copy-on-write'.",
       table.name(), mode.key);
}

UpdatedRows::UpdatedRows(const IcebergTable& table)
    : table_(table), waiting_(WithReplacedId(table.schema().fields)) {}

void UpdatedRows::Write(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Array>& replaced,
                        DataWriter& writer) {
  if (replaced->null_count() == rows.num_rows()) {
    writer.Write(*WithLineage(rows, replaced));
  } else {
    waiting_.Add(Unwrap(rows.AddColumn(rows.num_columns(), std::string(kRowIdColumn), replaced)));
  }
}

void UpdatedRows::Finish(const RowIds& ids, const RowRemoval& removal, DataWriter& writer) {
  if (waiting_.row_count() == 0) return;
  // For each file, the removed rows' positions in order, each with its row id if it has one.
  using Lineage = std::vector<std::pair<std::uint64_t, std::optional<std::int64_t>>>;
  std::unordered_map<std::string, Lineage> by_file;
  const int count = static_cast<int>(table_.schema().fields.size());
  PlannedFiles files = removal.files;
  for (Task& task : files.tasks) task.deletes.clear();
  ForEachBatchOf(table_, std::move(files), {ScanPlan::kPositionColumn, count},
                 [&](const Task& task, const arrow::RecordBatch& rows) {
                   if (rows.num_rows() == 0) return;
                   const std::uint64_t first = rows.column_data(0)->GetValues<std::uint64_t>(1)[0];
                   const auto& row_ids = static_cast<const arrow::Int64Array&>(*rows.column(1));
                   const Positions& removed = removal.rows.at(task.file.path);
                   auto next = removed.begin();
                   if (!next.move_equalorlarger(first)) return;
                   Lineage& lineage = by_file[task.location.path];
                   for (; next != removed.end() && std::cmp_less(*next - first, rows.num_rows()); ++next)
                     lineage.emplace_back(*next, row_ids[static_cast<std::int64_t>(*next - first)]);
                 });

  const std::unique_ptr<RowSource> rows = waiting_.Read();
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
    arrow::Int64Builder row_ids;
    for (const std::int64_t id :
         std::span(batch->column_data(count)->GetValues<std::int64_t>(1), batch->num_rows())) {
      const auto [file, position] = RowIds::PlaceOf(id);
      const Lineage& lineage = by_file.at(ids.files()[file].identity.file.path);
      Check(row_ids.AppendOrNull(
          std::ranges::lower_bound(lineage, position, {}, &Lineage::value_type::first)->second));
    }
    writer.Write(*WithLineage(*Unwrap(batch->RemoveColumn(count)), Unwrap(row_ids.Finish())));
  }
}

}  // namespace lochan::iceberg

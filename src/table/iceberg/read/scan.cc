#include "table/iceberg/read/scan.h"

#include <algorithm>
#include <numeric>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "format/leaves.h"
#include "options/memory_shares.h"
#include "schema/rows.h"
#include "table/iceberg/metadata/partition_key.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/read/open_file.h"
#include "table/iceberg/read/packed_files.h"
#include "table/scan/mapped_file.h"
#include "table/scan/plan_rows.h"
#include "table/scan/row_key.h"

namespace lochan::iceberg {
namespace {

// What the pieces of one data file share. The file's batches have the stored columns that the scan wants, and
// then each set of key columns in turn.
struct FileScan {
  enum class Output : std::uint8_t { kStored, kPosition, kRowId, kLastUpdate };

  Deletes deletes;
  std::int64_t sequence_number;
  std::optional<std::int64_t> first_row_id;
  std::vector<Output> outputs;
  int stored_columns = 0;
};

// A row that came from another file has its lineage stored. Any other inherits `first`, plus `step` for each
// row.
std::shared_ptr<arrow::Array> WithInherited(const std::shared_ptr<arrow::Array>& stored,
                                            std::optional<std::int64_t> first, std::int64_t step) {
  if (!first || stored->null_count() == 0) return stored;
  const auto& numbers = static_cast<const arrow::Int64Array&>(*stored);
  std::vector<std::int64_t> all(numbers.length());
  for (std::int64_t row = 0; row < numbers.length(); ++row)
    all[row] = numbers.IsValid(row) ? numbers.Value(row) : *first + row * step;
  return ArrayOfLongs(std::move(all));
}

class LiveRows final : public RowSource {
 public:
  LiveRows(std::unique_ptr<RowSource> rows, std::shared_ptr<const FileScan> file, std::int64_t first_row)
      : rows_(std::move(rows)), file_(std::move(file)), position_(first_row) {}

  void AllowCompact() override {
    if (file_->deletes.keys.empty()) rows_->AllowCompact();
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    std::shared_ptr<arrow::RecordBatch> wanted = OutputOf(*batch);
    if (!file_->deletes.keys.empty() || !file_->deletes.positions.isEmpty()) {
      std::vector<bool> live(batch->num_rows(), true);
      MarkDeleted(file_->deletes.positions, position_, live);
      MarkKeys(*batch, live);
      wanted = KeepLive(wanted, live);
    }
    position_ += batch->num_rows();
    return wanted;
  }

 private:
  std::shared_ptr<arrow::RecordBatch> OutputOf(const arrow::RecordBatch& batch) const {
    using enum FileScan::Output;
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    int next = 0;
    for (const FileScan::Output output : file_->outputs) {
      if (output == kPosition) {
        fields.push_back(arrow::field("_pos", arrow::int64()));
        columns.push_back(CountFrom(position_, batch.num_rows()));
        continue;
      }
      fields.push_back(batch.schema()->field(next));
      std::shared_ptr<arrow::Array>& values = columns.emplace_back(batch.column(next++));
      if (output == kRowId)
        values = WithInherited(
            values, file_->first_row_id.transform([&](std::int64_t id) { return id + position_; }), 1);
      if (output == kLastUpdate) values = WithInherited(values, file_->sequence_number, 0);
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch.num_rows(), std::move(columns));
  }

  void MarkKeys(const arrow::RecordBatch& batch, std::vector<bool>& live) const {
    int column = file_->stored_columns;
    std::string key;
    for (const std::shared_ptr<const EqualityKeys>& keys : file_->deletes.keys) {
      arrow::ArrayVector leaves;
      while (leaves.size() < keys->columns.size()) leaves.push_back(LeafValues(batch.column(column++)));
      const RowKeys row_keys(std::move(leaves));
      for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
        row_keys.Get(row, key);
        const auto found = keys->newest.find(key);
        if (found != keys->newest.end() && found->second > file_->sequence_number) live[row] = false;
      }
    }
  }

  std::unique_ptr<RowSource> rows_;
  std::shared_ptr<const FileScan> file_;
  std::int64_t position_;
};

}  // namespace

std::optional<std::size_t> FilesPlan::partition_count() const {
  std::set<std::string> distinct;
  for (const Task& task : files_->tasks) {
    if (!task.file.partition.empty()) distinct.insert(PartitionKey(task.file));
  }
  return distinct.empty() ? std::nullopt : std::optional(distinct.size());
}

std::optional<std::int64_t> FilesPlan::estimated_rows() const {
  std::int64_t rows = 0;
  for (const Task& task : files_->tasks) rows += std::clamp<std::int64_t>(task.rows, 0, INT32_MAX);
  return rows;
}

std::optional<std::string> FilesPlan::Save(std::size_t begin, std::size_t end) const {
  PlannedFiles part;
  PlannedFiles::Renumbering numbers;
  for (std::size_t i = begin; i < end; ++i) part.Take(*files_, i, numbers);
  for (FileDetails& details : part.delete_details) details.metrics.clear();
  return Pack(part);
}

std::unique_ptr<ScanPlan> IcebergTable::Restore(std::string_view saved, const Filter& filter) const {
  return std::make_unique<FilesPlan>(*this, std::make_shared<const PlannedFiles>(Unpack<PlannedFiles>(saved)),
                                     filter);
}

Partition FilesPlan::partition_of(std::size_t index) const {
  return table_.KeysOf(files_->tasks[index].file).value_or(Partition(table_.names().depth()));
}

bool FilesPlan::knows_partitions() const {
  return std::ranges::all_of(files_->tasks,
                             [&](const Task& task) { return table_.KeysOf(task.file).has_value(); });
}

ScanPlan::Opener FilesPlan::Project(std::vector<int> columns) const {
  const std::vector<Field>& fields = table_.schema().fields;
  for (const int column : columns) {
    if (column >= 0 && column < std::ssize(fields))
      RefuseOpaque(fields[column], table_.name(), "Leave it out of the query.");
  }
  const MemoryShares shares(table_.options());
  const auto loader = std::make_shared<DeleteLoader>(table_.storage(), table_.located(), *files_,
                                                     table_.context(), shares.read_ahead);
  return [this, loader, columns = std::move(columns)](std::size_t index) {
    return Open(files_->tasks[index], columns, loader->Take(index));
  };
}

// The key columns of equality deletes are read even if the query does not need them, or the table no longer
// has them.
std::unique_ptr<FileReader> FilesPlan::Open(const Task& task, const std::vector<int>& columns,
                                            Deletes deletes) const {
  using enum FileScan::Output;
  if (const auto more = left_out_.find(task.file.path); more != left_out_.end())
    deletes.positions |= more->second;
  const auto scan =
      std::make_shared<FileScan>(std::move(deletes), task.file.sequence_number, task.first_row_id);
  ReadRequest request{
      .fields = table_.schema().fields, .field_ids = RulesFor(table_.metadata(), task), .rows = task.rows};
  const auto own = static_cast<int>(request.fields.size());
  if (std::ranges::any_of(columns, [&](int column) { return column >= own; }))
    std::ranges::move(LineageColumns(), std::back_inserter(request.fields));
  for (const int column : columns) {
    if (column == kPositionColumn) {
      scan->outputs.push_back(kPosition);
      continue;
    }
    scan->outputs.push_back(column < own ? kStored : column == own ? kRowId : kLastUpdate);
    request.projection.push_back(column);
    ++scan->stored_columns;
  }
  for (const std::shared_ptr<const EqualityKeys>& keys : scan->deletes.keys) {
    for (const Field& key : keys->columns) {
      request.projection.push_back(static_cast<int>(request.fields.size()));
      request.fields.push_back(key);
    }
  }

  BoundsTest may_match;
  if (!filter_.is_always_true())
    may_match = [this](const std::function<Bounds(int)>& bounds) { return filter_.MayMatch(bounds); };
  std::unique_ptr<FileReader> file =
      OpenFile(table_.storage(), task.location, task.format, std::move(request), may_match);
  if (scan->deletes.keys.empty() && scan->deletes.positions.isEmpty() &&
      std::ranges::count(scan->outputs, kStored) == std::ssize(columns))
    return file;
  return std::make_unique<MappedFile>(std::move(file), [scan](const FileReader& reader, std::size_t piece) {
    return std::make_unique<LiveRows>(reader.Load(piece), scan, reader.FirstRow(piece));
  });
}

std::unique_ptr<RowSource> ReadFiles(const IcebergTable& table, PlannedFiles files, std::vector<int> columns,
                                     PositionsByFile left_out) {
  auto plan = std::make_unique<FilesPlan>(table, std::make_shared<const PlannedFiles>(std::move(files)),
                                          Filter(), std::move(left_out));
  return ReadPlan(nullptr, std::move(plan), std::move(columns), table.context(),
                  MemoryShares(table.options()).read_ahead);
}

void ForEachBatchOf(const IcebergTable& table, PlannedFiles files, std::vector<int> columns,
                    const std::function<void(const Task&, const arrow::RecordBatch&)>& take) {
  const FilesPlan plan(table, std::make_shared<const PlannedFiles>(std::move(files)));
  const ScanPlan::Opener open = plan.Project(std::move(columns));
  for (std::size_t i = 0; i < plan.file_count(); ++i) {
    const std::unique_ptr<FileReader> file = open(i);
    for (std::size_t piece = 0, pieces = file->PieceSizes().size(); piece < pieces; ++piece) {
      const std::unique_ptr<RowSource> rows = file->Load(piece);
      while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
        table.context().ThrowIfCancelled();
        take(plan.files().tasks[i], *batch);
      }
    }
  }
}

std::vector<int> ColumnsToCopy(const IcebergTable& table) {
  std::vector<int> columns(table.schema().fields.size() +
                           (table.has_lineage() ? LineageColumns().size() : 0));
  std::ranges::iota(columns, 0);
  return columns;
}

void RefuseOpaque(const Field& column, std::string_view table, std::string_view remedy) {
  for (const Field& leaf : LeavesOf({column})) {
    if (!leaf.type.is_opaque()) continue;
    Fail(ErrorCode::kUnsupported,
         "Column '{}' of {} has the Iceberg type {}, whose values lochan does not support. {}", column.name,
         table, NameOfType(leaf.type), remedy);
  }
}

}  // namespace lochan::iceberg

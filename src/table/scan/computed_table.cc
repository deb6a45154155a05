#include "table/scan/computed_table.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/arrow_status.h"

namespace lochan {
namespace {

class OneBatch final : public RowSource, public FileReader {
 public:
  explicit OneBatch(std::shared_ptr<arrow::RecordBatch> batch) : batch_(std::move(batch)) {}

  std::vector<std::int64_t> PieceSizes() const override { return {0}; }
  std::unique_ptr<RowSource> Load(std::size_t /*piece*/) const override {
    return std::make_unique<OneBatch>(batch_);
  }
  std::shared_ptr<arrow::RecordBatch> Next() override { return std::exchange(batch_, nullptr); }

 private:
  std::shared_ptr<arrow::RecordBatch> batch_;
};

class ComputedPlan final : public ScanPlan {
 public:
  ComputedPlan(const TableDefinition& definition, const BatchMaker& make_rows)
      : fields_(definition.schema.fields), make_rows_(make_rows), file_{definition.name.ToString()} {}

  std::size_t file_count() const override { return 1; }
  const FileInfo& file(std::size_t /*index*/) const override { return file_; }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override { return std::nullopt; }

  // The rows are made here, not when the file is opened. Opening runs as a task of the executor, and making
  // the rows needs that executor too.
  Opener Project(std::vector<int> columns) const override {
    const std::shared_ptr<arrow::RecordBatch> rows = make_rows_(
        [&](std::string_view name) { return std::ranges::contains(columns, FindField(fields_, name)); });
    return [batch = Unwrap(rows->SelectColumns(columns))](std::size_t) {
      return std::make_unique<OneBatch>(batch);
    };
  }

 private:
  const std::vector<Field>& fields_;
  const BatchMaker& make_rows_;
  FileInfo file_;
};

class ComputedTable final : public Table {
 public:
  ComputedTable(TableDefinition definition, BatchMaker make_rows)
      : definition_(std::move(definition)), make_rows_(std::move(make_rows)) {}

  const TableDefinition& definition() const override { return definition_; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& /*filter*/) const override {
    return std::make_unique<ComputedPlan>(definition_, make_rows_);
  }

 private:
  TableDefinition definition_;
  BatchMaker make_rows_;
};

}  // namespace

std::shared_ptr<const Table> MakeComputedTable(TableName name, std::vector<Field> columns,
                                               RowMaker make_rows) {
  BatchMaker make_batch = [columns, make_rows = std::move(make_rows)](const auto& is_needed) {
    return ToBatch(columns, make_rows(is_needed));
  };
  return MakeNestedComputedTable(std::move(name), std::move(columns), std::move(make_batch));
}

std::shared_ptr<const Table> MakeNestedComputedTable(TableName name, std::vector<Field> columns,
                                                     BatchMaker make_rows) {
  return std::make_shared<ComputedTable>(
      TableDefinition{.name = std::move(name), .schema = {std::move(columns)}}, std::move(make_rows));
}

std::vector<Field> PartitionColumns() {
  const DataType count{TypeKind::kBigInt};
  return {{"partition"},
          {"record_count", count},
          {"file_size_in_bytes", count},
          {"file_count", count},
          {"last_update_time", {TypeKind::kTimestampLtz, 3}},
          {"done", {TypeKind::kBoolean}}};
}

std::vector<Value> PartitionRow(const std::string& name, const PartitionStatistics& size, bool done) {
  return {TextOrNull(name),        OrNull(size.record_count),       OrNull(size.file_size_in_bytes),
          OrNull(size.file_count), OrNull(size.last_update_millis), std::int64_t{done ? 1 : 0}};
}

}  // namespace lochan

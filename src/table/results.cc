#include "table/results.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "table/writable_table.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

class RowReader final : public arrow::RecordBatchReader {
 public:
  RowReader(std::shared_ptr<arrow::Schema> schema, std::unique_ptr<RowSource> rows)
      : schema_(std::move(schema)), rows_(std::move(rows)), first_(rows_->Next()) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return Guarded([&] { *batch = first_ ? *std::exchange(first_, std::nullopt) : rows_->Next(); });
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<RowSource> rows_;
  std::optional<std::shared_ptr<arrow::RecordBatch>> first_;
};

}  // namespace

Result StreamResult(std::shared_ptr<arrow::Schema> schema, std::unique_ptr<RowSource> rows) {
  return {std::make_shared<RowReader>(std::move(schema), std::move(rows))};
}

std::shared_ptr<arrow::RecordBatch> Result::Next() const { return rows ? Unwrap(rows->Next()) : nullptr; }

Result RowsResult(const std::vector<Field>& columns, const Rows& rows) {
  return {Unwrap(arrow::RecordBatchReader::Make({ToBatch(columns, rows)}))};
}

Result PreviewResult(const std::string& table, const std::vector<PartitionChange>& changes) {
  Rows rows;
  PartitionChange total;
  for (const PartitionChange& change : changes) {
    rows.push_back({TextOrNull(change.partition), change.files_deleted, change.bytes_deleted,
                    change.rows_added, change.rows_deleted ? Value(*change.rows_deleted) : Value()});
    AddCount(total.rows_deleted, change.rows_deleted);
    total.files_deleted += change.files_deleted;
    total.rows_added += change.rows_added;
  }
  const DataType count{TypeKind::kBigInt};
  Result result = RowsResult({{"partition"},
                              {"files_deleted", count},
                              {"bytes_deleted", count},
                              {"rows_added", count},
                              {"rows_deleted", count}},
                             rows);
  std::string deleted;
  if (total.files_deleted != 0)
    deleted =
        " with " + (total.rows_deleted ? Counted(*total.rows_deleted, "row") : "an unknown number of rows");
  result.note = DryRunResult(Format("delete {}{} from {} and add {}", Counted(total.files_deleted, "file"),
                                    deleted, table, Counted(total.rows_added, "row")))
                    .note;
  return result;
}

Result LandedBefore(const std::string& table) { return {.write = WriteSummary{table, true}}; }

Result DryRunResult(std::string_view action) { return {.note = Format("Dry run: would {}.", action)}; }

}  // namespace lochan

#include "input/batch_builder.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "format/conform.h"
#include "input/cell_columns.h"

namespace lochan {

BatchBuilder::BatchBuilder(std::string path, bool is_json, const ColumnSources& sources,
                           const ReadRequest& request)
    : path_(std::move(path)), is_json_(is_json), expected_rows_(BatchRowsFor(request.projection.size())) {
  std::vector<Field> fields;
  for (const int position : request.projection) {
    const Field& field = fields.emplace_back(request.fields[position]);
    const auto found = sources.find(field.name);
    columns_.push_back({field, found != sources.end() ? found->second : ColumnSource(),
                        Unwrap(arrow::MakeBuilder(field.type.ToArrow()))});
  }
  schema_ = ToArrowSchema(fields);
}

// A builder that grows copies its values. A batch's text takes about as much as the last one's.
void BatchBuilder::Reserve() {
  for (const Column& column : columns_) {
    Check(column.builder->Reserve(expected_rows_ + CellBlock::kMostRows));
    if (column.field.type.is_text())
      Check(static_cast<arrow::StringBuilder&>(*column.builder).ReserveData(column.text_bytes / 16 * 17));
  }
}

void BatchBuilder::Add(const CellBlock& block, const std::function<void(std::size_t)>& visit) {
  if (rows_ == 0) Reserve();
  rows_ += std::ssize(block.lines());
  for (const Column& column : columns_) {
    const auto [position, conventions] = column.source;
    if (position >= block.width()) {
      Check(column.builder->AppendNulls(std::ssize(block.lines())));
      continue;
    }
    if (visit) visit(position);
    if (const auto bad =
            AppendCells(block, position, column.field.type, conventions, is_json_, *column.builder)) {
      Fail(ErrorCode::kCorrupt, "Cannot read {}: line {}, column '{}': {}. Correct the file.", path_,
           block.lines()[bad->row], column.field.name, bad->problem);
    }
  }
}

std::shared_ptr<arrow::RecordBatch> BatchBuilder::Finish() {
  arrow::ArrayVector arrays;
  for (Column& column : columns_) {
    if (column.field.type.is_text())
      column.text_bytes = static_cast<arrow::StringBuilder&>(*column.builder).value_data_length();
    arrays.push_back(Unwrap(column.builder->Finish()));
  }
  return arrow::RecordBatch::Make(schema_, std::exchange(rows_, 0), std::move(arrays));
}

}  // namespace lochan

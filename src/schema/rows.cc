#include "schema/rows.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include "base/arrow_status.h"

namespace lochan {

std::shared_ptr<arrow::RecordBatch> ToBatch(const std::vector<Field>& columns, const Rows& rows) {
  arrow::ArrayVector arrays;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto builder = Unwrap(arrow::MakeBuilder(columns[column].type.ToArrow()));
    for (const std::vector<Value>& row : rows) AppendValue(*builder, row[column]);
    arrays.push_back(Unwrap(builder->Finish()));
  }
  return arrow::RecordBatch::Make(ToArrowSchema(columns), std::ssize(rows), std::move(arrays));
}

std::shared_ptr<arrow::RecordBatch> TakeRows(const arrow::RecordBatch& rows,
                                             std::vector<std::int64_t> positions) {
  const std::shared_ptr<arrow::Array> indices = ArrayOfLongs(std::move(positions));
  arrow::ArrayVector columns;
  for (const std::shared_ptr<arrow::Array>& column : rows.columns())
    columns.push_back(Unwrap(arrow::compute::Take(*column, *indices)));
  return arrow::RecordBatch::Make(rows.schema(), indices->length(), std::move(columns));
}

std::shared_ptr<arrow::Array> ArrayOfLongs(std::vector<std::int64_t> numbers) {
  const auto count = std::ssize(numbers);
  return std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(std::move(numbers)));
}

}  // namespace lochan

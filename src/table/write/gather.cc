#include "table/write/gather.h"

#include <arrow/api.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "base/arrow_status.h"

namespace lochan {
namespace {

// One column of a range.
struct Part {
  Part(const RowRange& range, int column)
      : buffers(range.view->columns[column].buffers),
        start(range.view->columns[column].offset + range.offset),
        rows(range.rows) {}

  const std::int32_t* ends() const { return reinterpret_cast<const std::int32_t*>(buffers[1]) + start; }
  std::int32_t text_size() const { return ends()[rows] - ends()[0]; }

  const std::array<const std::uint8_t*, 3>& buffers;
  std::int64_t start;
  std::int64_t rows;
};

void GatherValidity(std::span<const RowRange> ranges, int column, const Room& room) {
  if (std::ranges::none_of(ranges, [&](const RowRange& range) { return Part(range, column).buffers[0]; }))
    return;
  const std::int64_t size = arrow::bit_util::BytesForBits(CountRows(ranges));
  std::uint8_t* bits = room(0, size);
  std::fill_n(bits, size, 0);
  std::int64_t row = 0;
  for (const RowRange& range : ranges) {
    if (const Part part(range, column); part.buffers[0] != nullptr) {
      arrow::internal::CopyBitmap(part.buffers[0], part.start, part.rows, bits, row);
    } else {
      arrow::bit_util::SetBitsTo(bits, row, part.rows, true);
    }
    row += range.rows;
  }
}

void GatherFixedWidth(std::span<const RowRange> ranges, int column, std::int64_t width, const Room& room) {
  std::uint8_t* next = room(1, CountRows(ranges) * width);
  for (const RowRange& range : ranges) {
    const Part part(range, column);
    next = std::copy_n(part.buffers[1] + part.start * width, part.rows * width, next);
  }
}

void GatherStrings(std::span<const RowRange> ranges, int column, const Room& room) {
  auto* end = reinterpret_cast<std::int32_t*>(room(1, (CountRows(ranges) + 1) * 4));
  *end = 0;
  for (const RowRange& range : ranges) {
    const Part part(range, column);
    if (part.text_size() > INT32_MAX - *end)
      Fail(ErrorCode::kUnsupported, "A few rows hold over 2 GiB in one column. Shorten its values.");
    const std::int32_t* from = part.ends();
    const std::int32_t shift = *end - from[0];
    for (std::int64_t row = 1; row <= part.rows; ++row) *++end = from[row] + shift;
  }
  std::uint8_t* next = room(2, *end);
  for (const RowRange& range : ranges) {
    const Part part(range, column);
    next = std::copy_n(part.buffers[2] + part.ends()[0], part.text_size(), next);
  }
}

}  // namespace

bool IsFlat(const arrow::DataType& type) { return arrow::is_binary_like(type.id()) || type.byte_width() > 0; }

RowRange AllRowsOf(const std::shared_ptr<arrow::RecordBatch>& batch) {
  RowsView view{.schema = batch->schema(), .owner = batch};
  for (const std::shared_ptr<arrow::ArrayData>& values : batch->column_data()) {
    RowsView::Column& column = view.columns.emplace_back();
    if (!IsFlat(*values->type)) {
      column.array = values;
      continue;
    }
    column.offset = values->offset;
    for (int i = values->MayHaveNulls() ? 0 : 1; i < std::ssize(values->buffers); ++i)
      column.buffers.at(i) = values->GetValues<std::uint8_t>(i, 0);
  }
  return {std::make_shared<RowsView>(std::move(view)), 0, batch->num_rows()};
}

std::int64_t CountRows(std::span<const RowRange> ranges) {
  std::int64_t rows = 0;
  for (const RowRange& range : ranges) rows += range.rows;
  return rows;
}

void GatherFlatColumn(std::span<const RowRange> ranges, int column, const Room& room) {
  GatherValidity(ranges, column, room);
  const int width = ranges[0].view->schema->field(column)->type()->byte_width();
  if (width > 0) {
    GatherFixedWidth(ranges, column, width, room);
  } else {
    GatherStrings(ranges, column, room);
  }
}

std::shared_ptr<arrow::ArrayData> GatherColumn(std::span<const RowRange> ranges, int column) {
  const std::shared_ptr<arrow::DataType>& type = ranges[0].view->schema->field(column)->type();
  if (IsFlat(*type)) {
    arrow::BufferVector buffers;
    GatherFlatColumn(ranges, column, [&](int buffer, std::int64_t size) {
      buffers.resize(buffer);
      return buffers.emplace_back(Unwrap(arrow::AllocateBuffer(size)))->mutable_data();
    });
    return arrow::ArrayData::Make(type, CountRows(ranges), std::move(buffers));
  }
  arrow::ArrayVector slices;
  for (const RowRange& range : ranges)
    slices.push_back(arrow::MakeArray(range.view->columns[column].array->Slice(range.offset, range.rows)));
  return Unwrap(arrow::Concatenate(slices))->data();
}

std::shared_ptr<arrow::RecordBatch> Gather(std::span<const RowRange> ranges) {
  const std::shared_ptr<arrow::Schema>& schema = ranges[0].view->schema;
  arrow::ArrayDataVector columns(schema->num_fields());
  for (int column = 0; column < schema->num_fields(); ++column)
    columns[column] = GatherColumn(ranges, column);
  return arrow::RecordBatch::Make(schema, CountRows(ranges), std::move(columns));
}

}  // namespace lochan

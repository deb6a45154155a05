#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace lochan {

/// Whether a type's values are of a fixed number of bytes, or strings.
bool IsFlat(const arrow::DataType& type);

/// Where some rows' values are. Unlike Arrow's batch, it needs no allocation for a flat column.
struct RowsView {
  struct Column {
    /// A flat column's buffers, in Arrow's order and layout. The validity bitmap is null if there are no
    /// nulls.
    std::array<const std::uint8_t*, 3> buffers{};
    std::int64_t offset = 0;
    std::shared_ptr<arrow::ArrayData> array;  ///< Of any other column.
  };

  std::shared_ptr<arrow::Schema> schema;
  std::vector<Column> columns;
  std::shared_ptr<const void> owner;  ///< Keeps the buffers alive.
};

struct RowRange {
  std::shared_ptr<const RowsView> view;
  std::int64_t offset = 0;
  std::int64_t rows = 0;
};

RowRange AllRowsOf(const std::shared_ptr<arrow::RecordBatch>& batch);
std::int64_t CountRows(std::span<const RowRange> ranges);

/// Gives the memory for one of an array's buffers. It is filled before the next call.
using Room = std::function<std::uint8_t*(int buffer, std::int64_t size)>;

/// These concatenate one or more ranges of the same schema into new arrays with offset 0.
std::shared_ptr<arrow::RecordBatch> Gather(std::span<const RowRange> ranges);
std::shared_ptr<arrow::ArrayData> GatherColumn(std::span<const RowRange> ranges, int column);
void GatherFlatColumn(std::span<const RowRange> ranges, int column, const Room& room);

}  // namespace lochan

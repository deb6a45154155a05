#pragma once

#include <arrow/type_fwd.h>

#include "format/text/cell_values.h"
#include "input/cell_block.h"

namespace lochan {

/// A cell that is no value of its column's type.
struct BadCell {
  std::size_t row;
  std::string problem;
};

/// Appends the values of one column's cells to a builder of `type`. It stops at the first bad one. In a CSV
/// file, a word such as NA is null unless the type is text.
std::optional<BadCell> AppendCells(const CellBlock& block, std::size_t position, const DataType& type,
                                   Conventions conventions, bool is_json, arrow::ArrayBuilder& builder);

}  // namespace lochan

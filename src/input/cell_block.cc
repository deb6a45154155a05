#include "input/cell_block.h"

namespace lochan {

std::span<const PlainCell> CellBlock::plain(std::size_t position) const {
  const std::span<const Cell> cells = column(position);
  PlainCell* out = plain_.data();
  if (parsed_column_ == position) return {out, cells.size()};
  parsed_column_ = position;
  for (const Cell& cell : cells) {
    PlainCell& parsed = *out++;
    parsed.is_day = parsed.is_number = false;
    if (cell.is_null() || cell.is_nested()) continue;
    if (const std::optional<std::int32_t> day = ParsePlainDate(cell.text())) {
      parsed.day = *day;
      parsed.is_day = true;
    } else if (const std::optional<PlainDecimal> number = PlainDecimal::Parse(cell.text())) {
      parsed.number = *number;
      parsed.is_number = true;
    }
  }
  return {plain_.data(), cells.size()};
}

}  // namespace lochan

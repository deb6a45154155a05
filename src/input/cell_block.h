#pragma once

#include <span>
#include <vector>

#include "format/text/json_records.h"
#include "input/plain_cells.h"

namespace lochan {

/// One value of a CSV or JSON file. A CSV cell is a string, or null if it is empty.
class Cell {
 public:
  using Kind = JsonNode::Kind;

  Cell() = default;
  Cell(Kind kind, std::string_view text)
      : start_(text.data()), size_(static_cast<std::uint32_t>(text.size())), kind_(kind) {}
  /// A nested node must outlive the cell.
  explicit Cell(const JsonNode& node) : Cell(node.kind, node.text) {
    if (node.is_nested()) start_ = &node;
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_nested() const { return kind_ == Kind::kArray || kind_ == Kind::kObject; }
  /// Not for a nested value.
  std::string_view text() const { return {static_cast<const char*>(start_), size_}; }

  /// Calls `use` with the cell as a node.
  template <typename Use>
  auto AsNode(const Use& use) const {
    return is_nested() ? use(*static_cast<const JsonNode*>(start_))
                       : use(JsonNode{.kind = kind_, .text = text()});
  }

 private:
  const void* start_ = nullptr;
  std::uint32_t size_ = 0;
  Kind kind_ = Kind::kNull;
};

/// A few rows, by column, so that each column is worked through in one tight loop.
class CellBlock {
 public:
  /// Not a power of two, which would make the cells of a row compete for the same cache lines.
  static constexpr std::size_t kMostRows = 250;

  /// Empties the block.
  void Reset(std::size_t width) {
    cells_.resize(width * kMostRows);
    lines_.clear();
    parsed_column_ = SIZE_MAX;
  }
  bool is_full() const { return lines_.size() == kMostRows; }
  struct Row {
    Cell& operator[](std::size_t column) const { return first[column * kMostRows]; }
    Cell* first;
  };
  /// The row that EndRow() will add. Each of its cells must be set.
  Row next_row() { return {cells_.data() + lines_.size()}; }
  void EndRow(std::int64_t line) { lines_.push_back(line); }

  std::size_t width() const { return cells_.size() / kMostRows; }
  std::span<const Cell> column(std::size_t position) const {
    return {&cells_[position * kMostRows], lines_.size()};
  }
  /// The column's plain numbers and dates, until another column's are asked for. Whoever examines a column
  /// and then converts it has them parsed only once.
  std::span<const PlainCell> plain(std::size_t position) const;
  /// The line where each row starts.
  std::span<const std::int64_t> lines() const { return lines_; }

 private:
  std::vector<Cell> cells_;
  std::vector<std::int64_t> lines_;
  mutable std::array<PlainCell, kMostRows> plain_;
  mutable std::size_t parsed_column_ = SIZE_MAX;
};

}  // namespace lochan

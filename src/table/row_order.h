#pragma once

#include <string>
#include <vector>

namespace lochan {

/// An order of rows, by the names of their columns.
struct RowOrder {
  struct Key {
    std::string column;
    std::string direction;  ///< ASC or DESC, with any NULLS FIRST or LAST; or empty.
  };

  /// The columns that tell a row's partition. They come first, so that each partition's rows are together.
  std::vector<std::string> groups;
  std::vector<Key> keys;
  /// Interleaves the keys, so that rows which are close in all of them are close in the order.
  bool is_zorder = false;
};

}  // namespace lochan

#pragma once

#include <set>
#include <string>
#include <vector>

#include "table/table.h"

namespace lochan {

/// Where the values of the files that a query reads end up.
struct ColumnFlow {
  /// A column that a scan gives.
  struct Origin {
    /// Null if one of DuckDB's own readers scans the file.
    const Table* table = nullptr;
    int column = 0;
    std::string name;
    /// The type that DuckDB's reader has guessed, if a cast to text may not give back the file's spelling.
    std::string lossy_guess;
    /// Only `*` has selected it, and nothing has computed with it.
    bool is_untouched = true;
    /// The query has cast it to a number or a time of its own choosing.
    bool is_converted = false;

    auto operator<=>(const Origin&) const = default;
  };
  using Origins = std::set<Origin>;

  /// For each output column, the scanned columns whose values reach it unchanged.
  std::vector<Origins> outputs;
  /// The scanned columns that the query itself casts to text.
  Origins cast_to_text;
  /// The scanned columns whose sort order decides which rows or values the query returns.
  Origins ordered;
  /// The scanned text columns that the binder casts to a type which drops decimals, as for `price = 0`.
  Origins rounded;
};

}  // namespace lochan

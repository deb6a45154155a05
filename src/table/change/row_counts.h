#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lochan {

/// What a statement does to a table's rows.
struct ChangeCounts {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::optional<std::int64_t> deleted = 0;  ///< Nothing if whole files go without being read.

  /// For the history, in which an updated row is one that goes and one that comes.
  std::int64_t added() const { return inserted + updated; }
  std::optional<std::int64_t> removed() const {
    return deleted ? std::optional(*deleted + updated) : std::nullopt;
  }
};

enum class Tense : std::uint8_t { kPast, kInfinitive };

/// `Deleted 2 rows from db.t`, or `insert 1 row and update 3 rows in db.t`.
std::string DescribeChange(const ChangeCounts& counts, std::string_view table, Tense tense);

}  // namespace lochan

#pragma once

#include "table/history/versions.h"

namespace lochan {

/// The two columns that table_changes() adds to a table's own.
inline constexpr std::string_view kChangeTypeColumn = "_change_type";
inline constexpr std::string_view kCommitVersionColumn = "_commit_version";

/// The rows of the files that some commits removed and added, with those two columns.
struct ChangeTables {
  /// Of the commits that only added files, or only removed some. Each of these rows is a change.
  std::shared_ptr<const Table> plain;
  /// Of the other commits. A row that one of them both deletes and inserts has not changed.
  std::shared_ptr<const Table> rewritten;
};

/// For the commits after `from`, up to `to` or the newest.
ChangeTables OpenChanges(const std::shared_ptr<const Table>& table, std::int64_t from,
                         std::optional<std::int64_t> to);

}  // namespace lochan

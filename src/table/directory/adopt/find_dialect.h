#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/dialect.h"
#include "table/directory/directory_table.h"

/// What the files that other tools wrote tell of how a table is to be written.
namespace lochan {

/// From the footers or first rows of a few of `files`. Nothing if they show only lochan's own ways.
std::optional<Dialect> FindDialect(const DirectoryTable& table, const std::vector<FileInfo>& files);

/// Data files from a few places of the table, in two rounds of requests.
std::vector<FileInfo> ListSomeFiles(const DirectoryTable& table);

/// What the table's `format-table.partition-time-zone` must be for these files, if it is unset: `offset`, or
/// empty if it needs none. Refuses directories that name an instant without a zone.
std::string FindPartitionTimeZone(const DirectoryTable& table, const std::vector<FileInfo>& files);

/// `known` is what that option must be, or empty.
[[noreturn]] void RefuseUnknownPartitionTimeZone(const DirectoryTable& table, std::string_view known);

/// `most` of the items, evenly spread, starting with the last.
template <typename Item>
std::vector<Item> SpreadOver(const std::vector<Item>& items, std::size_t most) {
  std::vector<Item> some;
  const std::size_t count = std::min(most, items.size());
  for (std::size_t i = 0; i < count; ++i)
    some.push_back(items[items.size() - 1 - (i == 0 ? 0 : i * (items.size() - 1) / (count - 1))]);
  return some;
}

}  // namespace lochan

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/dialect.h"
#include "table/directory/directory_table.h"
#include "table/files/sample.h"

/// What the files that other tools wrote tell of how a table is to be written.
namespace lochan {

/// From the footers or first rows of a few of `files`. Nothing if they show only lochan's own ways.
std::optional<Dialect> FindDialect(const DirectoryTable& table, const std::vector<FileInfo>& files);

/// Data files from a few places of the table, in two rounds of requests.
std::vector<FileInfo> ListSomeFiles(const DirectoryTable& table);

/// What the table's `format-table.partition-time-zone` must be for these files, if it is unset: `offset`, or
/// empty if it needs none. Refuses directories that name an instant without a zone.
std::string FindPartitionTimeZone(const DirectoryTable& table, const std::vector<FileInfo>& files);

/// `known` is the value that `format-table.partition-time-zone` must have, or empty if that is unknown.
[[noreturn]] void RefuseUnknownPartitionTimeZone(const DirectoryTable& table, std::string_view known);

}  // namespace lochan

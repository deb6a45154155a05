#pragma once

#include "table/directory/directory_table.h"

/// Files that a query names by a pattern, where they are those of a directory table.
namespace lochan {

/// Whether the pattern can match a file in `directory`, or below it.
bool Reaches(std::string_view pattern, std::string_view directory);

/// The files that a query reads for a pattern: as in a table, none that a wildcard finds under a hidden name,
/// and none of another table format. `list` gives the matches on local disk, if it is set.
std::vector<FileInfo> ListMatches(Storage& storage, const std::string& pattern,
                                  const std::function<std::vector<FileInfo>()>& list, const Context& context);

/// The nearest directory that has a commit log, and holds all that `pattern` can match.
std::optional<std::string> FindTableAround(Storage& storage, const std::string& pattern,
                                           const Context& context);

/// What `list` finds for the pattern, as a scan of `table` would see it: all of each commit or none. `table`
/// needs no definition, and `list` must stay valid until the statement ends.
std::vector<FileInfo> GlobInTable(const DirectoryTable& table, const std::string& pattern,
                                  const std::function<std::vector<FileInfo>()>& list);

}  // namespace lochan

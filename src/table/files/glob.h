#pragma once

#include "base/tasks/context.h"
#include "storage/storage.h"

/// Files that a query names by a pattern.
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

}  // namespace lochan

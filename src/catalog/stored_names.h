#pragma once

#include <optional>
#include <string>
#include <vector>

/// lochan folds names to lower case, and other engines store them as they were written.
namespace lochan {

/// The names in lower case, sorted and distinct. Names that differ only in case keep their spelling.
std::vector<std::string> FoldNames(const std::vector<std::string>& stored);

/// `name` if it is stored, or else the one that differs from it only in case. Throws if several do.
std::optional<std::string> FindSpelling(const std::string& name, const std::vector<std::string>& stored);

/// lochan's path for a stored location. One on a store that lochan lacks stays as it is, and is refused only
/// when its table is opened.
std::string PathIfReachable(const std::string& location);

}  // namespace lochan

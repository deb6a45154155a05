#include "catalog/stored_names.h"

#include <map>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "storage/path.h"

namespace lochan {

std::vector<std::string> FoldNames(const std::vector<std::string>& stored) {
  std::map<std::string, std::set<std::string>> spellings;
  for (const std::string& name : stored) spellings[Lower(name)].insert(name);
  std::set<std::string> names;
  for (const auto& [folded, all] : spellings) {
    for (const std::string& name : all) names.insert(all.size() == 1 ? folded : name);
  }
  return {names.begin(), names.end()};
}

std::optional<std::string> FindSpelling(const std::string& name, const std::vector<std::string>& stored) {
  std::set<std::string> matches;
  for (const std::string& candidate : stored) {
    if (candidate == name) return name;
    if (EqualsIgnoreCase(candidate, name)) matches.insert(candidate);
  }
  if (matches.size() > 1) {
    Fail(
        ErrorCode::kInvalidArgument,
        "The name {} could mean {}, as lochan ignores case. Rename all but one in the engine that made them.",
        name, Join({matches.begin(), matches.end()}, " or "));
  }
  return matches.empty() ? std::nullopt : std::optional(*matches.begin());
}

std::string PathIfReachable(const std::string& location) {
  try {
    return NormalizeLocation(location);
  } catch (const Error&) {
    return location;
  }
}

}  // namespace lochan

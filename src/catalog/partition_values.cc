#include "catalog/partition_values.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "schema/partition_names.h"

namespace lochan {

PartitionValues ValuesOfName(std::string_view name) {
  PartitionValues values;
  for (const std::string_view segment : Split(name, '/')) {
    if (const std::size_t equals = segment.find('='); equals != std::string_view::npos)
      values[UnescapePathName(segment.substr(0, equals))] = UnescapePathName(segment.substr(equals + 1));
  }
  return values;
}

std::string NameOfValues(const PartitionValues& values, const std::vector<std::string>& keys) {
  if (values.size() != keys.size() ||
      !std::ranges::all_of(keys, [&](const std::string& key) { return values.contains(key); })) {
    Fail(ErrorCode::kInvalidArgument, "A partition must have a value for each of the keys {}, and no other.",
         Join(keys, ", "));
  }
  std::vector<std::string> segments;
  for (const std::string& key : keys)
    segments.push_back(Format("{}={}", EscapePathName(key), EscapePathName(values.at(key))));
  return Join(segments, "/");
}

}  // namespace lochan

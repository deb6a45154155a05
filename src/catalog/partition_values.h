#pragma once

#include <map>
#include <string>
#include <vector>

/// A registry knows a partition by its directory's name, `dt=a%2Fb/hh=3`. Catalogs that other engines share
/// know it by its values.
namespace lochan {

/// Unescaped values by unescaped key.
using PartitionValues = std::map<std::string, std::string>;

PartitionValues ValuesOfName(std::string_view name);

/// The directory's name, as Hive and Paimon spell it. Throws kInvalidArgument unless `values` has exactly the
/// keys in `keys`.
std::string NameOfValues(const PartitionValues& values, const std::vector<std::string>& keys);

}  // namespace lochan

#pragma once

#include <map>
#include <string>
#include <vector>

/// A registry knows a partition by its directory's name, `dt=a%2Fb/hh=3`. Shared catalogs know its values.
namespace lochan {

/// Unescaped values by unescaped key.
using PartitionValues = std::map<std::string, std::string>;

PartitionValues ValuesOfName(std::string_view name);

/// As Hive and Paimon spell it. Throws kInvalidArgument unless `values` has exactly those keys.
std::string NameOfValues(const PartitionValues& values, const std::vector<std::string>& keys);

}  // namespace lochan

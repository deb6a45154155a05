#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lochan {

/// One entry of `PARTITION (dt = '2026-05-01', hh)`.
struct PartitionTerm {
  std::string key;
  bool has_value = false;
  std::optional<std::string> value;  ///< Nothing for NULL.
};
using PartitionSpec = std::vector<PartitionTerm>;

/// One entry of ADD PARTITION.
struct NewPartition {
  PartitionSpec spec;
  std::optional<std::string> location;
};

}  // namespace lochan

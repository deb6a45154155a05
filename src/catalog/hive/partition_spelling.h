#pragma once

#include <optional>
#include <set>

#include "table/partition_registry.h"
#include "table/table.h"

namespace lochan::hive {

/// Converts between the name of a partition's directory and the values by which Hive knows the partition.
class PartitionSpelling {
 public:
  using Values = std::vector<std::string>;

  explicit PartitionSpelling(const TableDefinition& table);

  /// The values as Hive expects them: with its own word for null, and dates as `2026-05-01`. `name` may lack
  /// its last levels.
  Values ValuesOf(std::string_view name) const;
  /// Both ValuesOf(name) and the unconverted values, which Hive's MSCK would have registered.
  std::set<Values> PossibleValuesOf(std::string_view name) const;
  std::string HiveName(const Values& values) const;

  /// The partition with those values in the directory `path`, without statistics.
  RegisteredPartition Locate(const Values& values, const std::string& path) const;
  std::string PathOf(const RegisteredPartition& partition) const;

 private:
  std::optional<std::string> NameOfDirectory(const Values& values, const std::string& path) const;

  std::string location_;
  TableSchema schema_;
  PartitionNames names_;
  bool keeps_names_;  ///< As RegistersDirectoryNames().
};

}  // namespace lochan::hive

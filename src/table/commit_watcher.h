#pragma once

#include "table/partition_registry.h"
#include "table/table.h"

namespace lochan {

/// A catalog through which other engines read a table, and which must therefore hear of its commits.
class CommitWatcher {
 public:
  virtual ~CommitWatcher() = default;

  /// Throws if rows should not be written. Called before any is.
  virtual void CheckWritable(const TableDefinition& table) = 0;

  /// Called once the files are published, and before any marker is written; perhaps more than once. A table
  /// without partition keys has one partition, whose name is empty.
  virtual void Changed(const TableDefinition& table, const std::vector<RegisteredPartition>& written,
                       const std::vector<std::string>& dropped) = 0;
};

}  // namespace lochan

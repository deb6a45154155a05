#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/tasks/context.h"
#include "catalog/hive/partition_spelling.h"
#include "catalog/hive/thrift.h"

namespace lochan::hive {

/// Where the entries of Hive-style tables and partitions are kept: a Hive metastore, or Glue. Entries pass in
/// the metastore's form. No call touches a file.
class EntryStore {
 public:
  virtual ~EntryStore() = default;

  virtual const Context& context() const = 0;

  virtual std::optional<Thrift> FindTable(const TableName& name) = 0;
  /// Stores a changed copy of what FindTable() gave. False, with nothing changed, if the store can tell that
  /// the entry has changed since.
  virtual bool UpdateTable(const TableName& name, const Thrift& entry) = 0;

  using Values = PartitionSpelling::Values;
  using Take = std::function<void(const Thrift& partition)>;

  /// The table whose partitions a call is about.
  struct Table {
    const TableName& name;
    const Thrift& entry;
    const PartitionSpelling& spelling;
  };

  /// The partitions whose values start with `leading`, and whose Hive name is wanted. They may lack their
  /// columns.
  virtual void ListPartitions(const Table& table, const Values& leading,
                              const std::function<bool(const std::string& hive_name)>& is_wanted,
                              const Take& take) = 0;

  // These take any number of partitions, and are safe to repeat. They pass over a partition that is missing,
  // and AddPartitions() over one that exists. After a failure, a part of the change may have been made.
  virtual void GetPartitions(const Table& table, std::span<const Values> values, const Take& take) = 0;
  virtual void AddPartitions(const Table& table, std::span<const Thrift> partitions) = 0;
  virtual void UpdatePartitions(const Table& table, std::span<const Thrift> partitions) = 0;
  virtual void DropPartitions(const Table& table, std::span<const Values> values) = 0;
};

}  // namespace lochan::hive

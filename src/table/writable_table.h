#pragma once

#include <set>

#include "lochan/write_summary.h"
#include "table/table_handle.h"
#include "table/write_mode.h"

namespace lochan {

class DoneMarkers;
class OwnRewrites;
class PartitionDirectories;
class Recoverable;
class SharedWrites;
class Versions;

using PartitionSet = std::set<Partition, PartitionLess>;

/// One partition as its files are stored.
struct StoredPartition {
  std::string name;  ///< As its directory is spelled.
  PartitionStatistics statistics;
  bool is_done = false;
  std::optional<std::int32_t> buckets;
};

/// A table that takes writes. What only some kinds can do is in abilities.h.
class WritableTable : public Table, public TableHandle {
 public:
  using TableHandle::TableHandle;

  const TableDefinition& definition() const final { return TableHandle::definition(); }
  const WritableTable* writable() const final { return this; }
  bool can_plan_again() const final { return true; }

  /// The branch that it was opened on. Nothing for the main one.
  virtual std::optional<std::string> branch() const { return std::nullopt; }

  /// Whether it has partition keys, or is partitioned by functions of its columns.
  bool is_partitioned() const { return names().depth() > 0 || !schema().partition_terms.empty(); }

  /// Stages and commits. `rows` have the table's columns and types, and are null for a truncate. Throws
  /// kCommitUnknown if the write may be visible; with any other code, it published nothing.
  virtual WriteSummary Write(const WriteMode& mode, RowSource* rows) const = 0;

  /// Reads and checks all the rows as Write() would, but stores nothing. Ordered by partition.
  virtual std::vector<PartitionChange> Preview(const WriteMode& mode, RowSource* rows) const = 0;

  /// Whether a write with commit_id() has landed, or lands as an open commit is finished. Throws
  /// kAlreadyExists if that was another write than this.
  virtual bool HasLanded() const = 0;

  /// Makes HasLanded() true from now on, for a write that made no commit.
  virtual void LeaveReceipt() const = 0;

  /// Returns once the open commit, if any, has ended. A dead writer's commit is recovered.
  virtual void AwaitCommit() const {}

  /// Call after a change of the definition. Once it returns, no write that has not seen the change can land.
  virtual void FenceWriters() const { AwaitCommit(); }

  /// The partitions that exist and fit one of the patterns, in order.
  virtual std::vector<Partition> Partitions(const std::vector<PartitionPattern>& patterns) const = 0;

  /// The same, with those that a query would find elsewhere.
  virtual std::vector<Partition> ReadablePartitions(const std::vector<PartitionPattern>& patterns) const {
    return Partitions(patterns);
  }

  /// All that have files, whatever a catalog has registered. Only for a table with partition keys.
  virtual std::vector<StoredPartition> StoredPartitions() const = 0;

  /// Removes the partitions that fit any of the patterns, with their markers. Returns the version that
  /// this made, if any. Throws as Write() does.
  virtual std::optional<std::int64_t> DropPartitions(const std::vector<PartitionPattern>& patterns) const = 0;

  /// OPTIMIZE without an order, for a kind that has its own way to join files. Nothing if it has none.
  /// A dry run changes nothing.
  virtual std::optional<WriteSummary> Compact(const std::vector<PartitionPattern>& /*patterns*/) const {
    return std::nullopt;
  }

  /// The directories that dropping these partitions would keep, because they are the user's.
  virtual std::vector<std::string> LocationsKeptByDrop(const std::vector<Partition>& /*partitions*/) const {
    return {};
  }

  /// Whether the files have instants where the column has timestamps without a zone, which are then in UTC.
  virtual bool HasUtcClockIn(const Field& /*column*/) const { return false; }

  /// Whether it may have a partition that another tool made for blank text, which can then be written.
  virtual bool may_have_blank_keys() const { return false; }

  /// Whether a rewrite takes WriteMode::removed_rows, and only the new rows.
  virtual bool deletes_by_position() const { return own_rewrites() != nullptr; }

  /// Each is null if the table lacks that ability.
  virtual const SharedWrites* shared_writes() const { return nullptr; }
  virtual const DoneMarkers* done_markers() const { return nullptr; }
  virtual const Versions* versions() const { return nullptr; }
  virtual const OwnRewrites* own_rewrites() const { return nullptr; }
  virtual const Recoverable* recoverable() const { return nullptr; }
  virtual const PartitionDirectories* partition_directories() const { return nullptr; }
};

}  // namespace lochan

#pragma once

#include "lochan/lake.h"
#include "lochan/statistics_collector.h"
#include "table/history/versions.h"
#include "table/job/recovery.h"
#include "table/partition_clause.h"
#include "table/row_order.h"
#include "table/writable_table.h"

/// What some kinds of WritableTable can do, and others need not. Versions is one more, in history/versions.h.
namespace lochan {

/// The steps of a write that many processes stage and one commits. SharedWrite runs them.
class SharedWrites {
 public:
  /// Refuses what Write() would refuse before it read a row.
  virtual void CheckWrite(const WriteMode& mode) const = 0;

  /// Equal for two states of the table only if the files that were staged for one fit the other.
  virtual std::string LayoutOfFiles() const = 0;

  /// Stages one task's rows as files of `job`, and describes them. If it throws, it has discarded them.
  virtual std::string StagePart(const std::string& job, const WriteMode& mode, std::int32_t task,
                                RowSource& rows) const = 0;

  /// Needs a commit id. Throws as Write() does, but discards nothing, so it can be tried again.
  virtual WriteSummary CommitParts(const std::string& job, const WriteMode& mode,
                                   const std::vector<std::string>& parts) const = 0;

  /// Makes sure that no commit of `job` starts later. False if an unfinished one needs its files.
  virtual bool Revoke(const std::string& job) const = 0;

  /// The directories below which such jobs stage.
  virtual std::vector<std::string> StagingPlaces() const = 0;

 protected:
  ~SharedWrites() = default;
};

/// The `_SUCCESS` files, by which a consumer knows that a partition is complete.
class DoneMarkers {
 public:
  /// Returns how many it marked, or with `dry_run` would mark.
  virtual std::int64_t MarkDone(const std::vector<Partition>& partitions, bool dry_run) const = 0;

  /// The partitions that are marked done, each with its marker's time by the store's clock. Throws
  /// kLockUnavailable if one of `partitions` is in a commit whose writer is gone.
  using DoneTimes = std::map<Partition, std::int64_t, PartitionLess>;
  virtual DoneTimes FindDone(const std::vector<Partition>& partitions) const = 0;

 protected:
  ~DoneMarkers() = default;
};

/// Finishing or removing what dead jobs have left.
class Recoverable {
 public:
  virtual void Recover(const Recovery& request) const = 0;

 protected:
  ~Recoverable() = default;
};

/// Upkeep of partitions that are plain directories, which other tools may add or fill. AddPartitions(),
/// Repair() and Analyze() change the catalog, and refuse a table whose partitions it does not manage.
class PartitionDirectories {
 public:
  /// `check_location` refuses a place that no partition may have, or else gives it as a path.
  using CheckLocation = std::function<std::string(const std::string& given)>;
  virtual Result AddPartitions(const std::vector<NewPartition>& partitions, bool if_not_exists,
                               const CheckLocation& check_location) const = 0;

  /// Registers the directories that have appeared, unregisters those that have vanished, or both.
  virtual Result Repair(bool add, bool drop) const = 0;

  /// Measures the partitions, and stores their statistics. `count_rows` stands in for CountRows() if it is
  /// set.
  using RowCounts = std::vector<std::optional<std::int64_t>>;
  using CountRowsElsewhere = std::function<RowCounts(const std::vector<FileInfo>&)>;
  virtual Result Analyze(const PartitionSpec& partitions, StatisticsCollector::Depth depth,
                         const CountRowsElsewhere& count_rows) const = 0;

  /// The rows that each file's footer gives, where it gives any.
  virtual RowCounts CountRows(std::vector<FileInfo> files) const = 0;

  /// By the partitions' names. It measures all of them if none is given.
  virtual std::map<std::string, PartitionStatistics> CollectStatistics(
      const std::vector<Partition>& partitions, StatisticsCollector::Depth depth) const = 0;

 protected:
  ~PartitionDirectories() = default;
};

/// A table whose files have more to them than their rows, such as deletes, rewrites them itself. Its Write()
/// takes WriteMode::removed_rows.
class OwnRewrites {
 public:
  /// OPTIMIZE, among the files of `plan`, which the table has made. `order` has no groups. A dry run only
  /// counts the files that would go.
  virtual WriteSummary Optimize(const ScanPlan& plan, const RowOrder& order) const = 0;

 protected:
  ~OwnRewrites() = default;
};

/// These refuse, by name, a table that lacks the ability.
const SharedWrites& SharedWritesOf(const WritableTable& table);
const DoneMarkers& DoneMarkersOf(const WritableTable& table);
const PartitionDirectories& PartitionDirectoriesOf(const WritableTable& table, std::string_view statement);

}  // namespace lochan

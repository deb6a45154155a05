#pragma once

#include <map>
#include <set>

#include "base/tasks/context.h"
#include "lochan/lock.h"
#include "lochan/write_summary.h"
#include "table/pin.h"
#include "table/table.h"
#include "table/write_mode.h"

namespace lochan {

/// What a table is handed by its session.
struct TableServices {
  std::shared_ptr<Storage> storage;
  Context context;
  Options session;
  /// The statement writes to the table, so it may also finish a dead writer's commit in order to read it.
  bool is_writer = false;
  /// If set, a write with this id lands at most once.
  std::string commit_id;
  /// Optional. Tells the write from others: it is the same for a rerun, and empty if nothing can tell. It may
  /// read the write's rows to their end.
  std::function<std::string()> fingerprint;
  /// Shared by all the tables that a statement opens.
  std::shared_ptr<Pins> pins = std::make_shared<Pins>();
  /// What the catalog now has under the table's name. Empty for a table that no catalog knows.
  std::function<std::optional<TableDefinition>()> look_up;
  /// Set if the table is not there yet, and the write is to make it. It enters the table in its catalog, and
  /// is called once the rows can no longer be lost.
  std::function<void()> create;
  /// If set, the write's jobs and files get the mark of this job.
  std::string job;
};

using PartitionSet = std::set<Partition, PartitionLess>;

/// What `lochan recover` asks for.
struct Recovery {
  bool dry_run = false;
  bool abandon = false;
  std::optional<std::chrono::milliseconds> older_than;
  /// Hears a verb, and what it is done to.
  std::function<void(std::string_view action, const std::string& what)> report;
};

/// What directory tables and Paimon tables have in common.
class WritableTable : public Table {
 public:
  const TableDefinition& definition() const final { return definition_; }
  std::string name() const { return definition_.name.ToString(); }
  const std::string& location() const { return definition_.location; }
  const TableSchema& schema() const { return definition_.schema; }
  /// The table's, with the session's over them.
  const Options& options() const { return options_; }
  const PartitionNames& names() const { return names_; }
  const std::shared_ptr<Storage>& storage() const { return services_.storage; }
  const Context& context() const { return services_.context; }
  bool is_writer() const { return services_.is_writer; }
  const std::string& commit_id() const { return services_.commit_id; }
  const TableServices& services() const { return services_; }
  std::string Fingerprint() const { return services_.fingerprint ? services_.fingerprint() : ""; }
  /// An id for a job that writes the table.
  std::string NewJobId() const;

  /// Positions in the schema of the partition keys, in their order.
  const std::vector<int>& key_columns() const { return key_columns_; }

  /// A partition for a message; the table itself if it has none.
  std::string Describe(const Partition& values) const {
    return values.empty() ? name() : names_.Display(values);
  }

  /// A thread-count option.
  std::size_t Width(const OptionInfo& option) const {
    return static_cast<std::size_t>(options_.Number(option));
  }

  /// The memory that a write may hold.
  std::int64_t WriteMemory() const;

  /// Whether a write marks all the partitions it wrote. If so, it checks the action too. Otherwise a write
  /// only renews the markers of those that it replaces.
  bool WritesKeepMarkers() const;

  /// Throws kConflict if the catalog no longer has this table, or has a definition that new files would not
  /// fit. For a table that is being created, throws kAlreadyExists if another has taken its name.
  void CheckDefinition() const;

  /// Throws kConflict, after which the statement runs again if it can. `what` is what another job did to the
  /// table.
  [[noreturn]] void FailOutdated(std::string_view what) const;

  /// Returns once the commit that is open, if any, has ended. It finishes that of a dead writer.
  virtual void AwaitCommit() const {}

  /// Stages and commits. `rows` have the table's columns and types, and are null for a truncate. Throws
  /// kCommitUnknown if the write may be visible; with any other code, it published nothing.
  virtual WriteSummary Write(const WriteMode& mode, RowSource* rows) const = 0;

  /// The steps of a write that many processes stage and one commits; see shared_write.h.
  /// Refuses what Write() would refuse before it read a row.
  virtual void CheckWrite(const WriteMode& mode) const = 0;
  /// Stages one task's rows as files of `job`, and describes them. If it throws, it has discarded them.
  virtual std::string StagePart(const std::string& job, const WriteMode& mode, std::int32_t task,
                                RowSource& rows) const = 0;
  /// Needs a commit_id(). Throws as Write() does, but discards nothing, so it can be tried again.
  virtual WriteSummary CommitParts(const std::string& job, const WriteMode& mode,
                                   const std::vector<std::string>& parts) const = 0;
  /// Makes sure that no commit of `job` starts later. False if an unfinished one needs its files.
  virtual bool Revoke(const std::string& job) const = 0;
  /// The directories below which such jobs stage.
  virtual std::vector<std::string> StagingPlaces() const = 0;

  /// Whether a write with commit_id() has landed, or lands as an open commit is finished. Throws
  /// kAlreadyExists if that was another write than this.
  virtual bool HasLanded() const = 0;

  /// Has HasLanded() say yes from now on, for a write that made no commit.
  virtual void LeaveReceipt() const = 0;

  virtual void Recover(const Recovery& request) const = 0;

  /// Reads and checks all the rows as Write() would, but stores nothing. Ordered by partition.
  virtual std::vector<PartitionChange> Preview(const WriteMode& mode, RowSource* rows) const = 0;

  /// Those that exist and fit one of the patterns, in order.
  virtual std::vector<Partition> Partitions(const std::vector<PartitionPattern>& patterns) const = 0;

  /// The same, with those that a query would find elsewhere.
  virtual std::vector<Partition> ReadablePartitions(const std::vector<PartitionPattern>& patterns) const {
    return Partitions(patterns);
  }

  /// Whether the files have instants where the column has timestamps without a zone, which are then in UTC.
  virtual bool HasUtcClockIn(const Field& /*column*/) const { return false; }

  /// Whether it may have a partition that another tool made for blank text, which can then be written.
  bool may_have_blank_keys() const { return definition_.external && !definition_.is_paimon(); }

  /// Removes the partitions that fit any of the patterns, with their markers. Throws as Write() does.
  virtual void DropPartitions(const std::vector<PartitionPattern>& patterns) const = 0;
  /// The directories that dropping these would leave alone, being the user's.
  virtual std::vector<std::string> LocationsKeptByDrop(const std::vector<Partition>& /*partitions*/) const {
    return {};
  }

  /// Returns how many it marked, or with `dry_run` would mark.
  virtual std::int64_t MarkDone(const std::vector<Partition>& partitions, bool dry_run) const = 0;

  /// Those of `partitions` that are marked done, with when, by the store's clock. Throws kLockUnavailable if
  /// one is in a commit whose writer is gone.
  using DoneTimes = std::map<Partition, std::int64_t, PartitionLess>;
  virtual DoneTimes FindDone(const std::vector<Partition>& partitions) const = 0;

 protected:
  WritableTable(TableDefinition definition, TableServices services);

  LockTarget TargetOfLock(const std::string& user, const std::string& branch = "") const;

 private:
  TableDefinition definition_;
  Options options_;
  PartitionNames names_;
  TableServices services_;
  std::vector<int> key_columns_;
};

/// Refuses to write in `directory` if neither its store nor the catalog can keep two commits apart.
void CheckWritersCanBeKeptApart(Storage& storage, const std::string& directory);

/// Throws kAlreadyExists unless `landed` is the fingerprint of the table's write, or one of the two has none.
void CheckIsSameWrite(const WritableTable& table, const std::string& landed);

/// For an append that finds that an interrupted run of the same statement has landed, but with other rows.
[[noreturn]] void FailAsRepeat(const WritableTable& table);

/// Refuses a write with WriteMode::must_cover that would clear a partition.
void CheckCoverage(const WritableTable& table, const WriteMode& mode, const PartitionSet& replaced,
                   const PartitionSet& written);

/// Sums counts of which any may be unknown.
inline void AddCount(std::optional<std::int64_t>& total, std::optional<std::int64_t> count) {
  total = total && count ? std::optional(*total + *count) : std::nullopt;
}

inline constexpr std::string_view kMarkerName = "_SUCCESS";

/// Refuses a `partition.mark-done-action` other than `success-file`.
void CheckMarkDoneAction(const Options& options);

/// The partition of a static overwrite, which exists afterwards even if it got no rows.
std::optional<Partition> StaticPartition(const WritableTable& table, const WriteMode& mode);

/// Passes on each batch of a write's rows once it has checked them, and reports progress.
void ForEachCheckedBatch(const WritableTable& table, WriteMode::Kind kind, RowSource& rows,
                         const std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>& take);

/// The changes by partition, each with its name.
std::vector<PartitionChange> InOrder(const WritableTable& table,
                                     const std::map<Partition, PartitionChange, PartitionLess>& changes);

/// Runs a step, and adds how long it took to the phase of that name.
void Timed(std::vector<WriteSummary::Phase>& phases, std::string name, const std::function<void()>& step);

/// `cause`, with the news that the table is as it was.
Error NotPublished(const WritableTable& table, const Error& cause);

}  // namespace lochan

#pragma once

#include "format/dialect.h"
#include "table/commit_watcher.h"
#include "table/partition_registry.h"
#include "table/writable_table.h"

namespace lochan {

/// A Hive-style table, Paimon's "format table": its rows are whatever its partitions' directories hold.
/// The files beside this one each hold one operation on it.
class DirectoryTable final : public WritableTable {
 public:
  using NewLockFunction = std::function<std::unique_ptr<Lock>(const LockTarget&)>;
  using Watchers = std::vector<std::shared_ptr<CommitWatcher>>;

  /// `registry` is null unless the catalog manages the partitions. `new_lock` is empty for no lock.
  DirectoryTable(TableDefinition definition, TableServices services,
                 std::shared_ptr<PartitionRegistry> registry = nullptr, NewLockFunction new_lock = nullptr,
                 Watchers watchers = {});

  /// Refuses a schema or options that a directory table cannot have.
  static void Validate(const TableSchema& schema, const Context& context);

  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override;
  std::unique_ptr<ScanPlan> Restore(std::string_view saved, const Filter& filter) const override;
  WriteSummary Write(const WriteMode& mode, RowSource* rows) const override;
  void CheckWrite(const WriteMode& mode) const override;
  std::string StagePart(const std::string& job, const WriteMode& mode, std::int32_t task,
                        RowSource& rows) const override;
  WriteSummary CommitParts(const std::string& job, const WriteMode& mode,
                           const std::vector<std::string>& parts) const override;
  bool Revoke(const std::string& job) const override;
  std::vector<std::string> StagingPlaces() const override;
  bool HasLanded() const override;
  void LeaveReceipt() const override;

  /// Whether the commit that was to give the table its first rows was aborted, and its entry in the catalog
  /// came all the same. Such a table is neither read nor written.
  bool HasAbortedCreation() const;
  void Recover(const Recovery& request) const override;
  std::vector<PartitionChange> Preview(const WriteMode& mode, RowSource* rows) const override;
  std::vector<Partition> Partitions(const std::vector<PartitionPattern>& patterns) const override;
  bool HasUtcClockIn(const Field& column) const override { return dialect().HasUtcClockIn(column); }
  void AwaitCommit() const override;
  void DropPartitions(const std::vector<PartitionPattern>& patterns) const override;
  std::vector<std::string> LocationsKeptByDrop(const std::vector<Partition>& partitions) const override;
  std::int64_t MarkDone(const std::vector<Partition>& partitions, bool dry_run) const override;
  DoneTimes FindDone(const std::vector<Partition>& partitions) const override;

  const std::shared_ptr<const FileFormat>& format() const { return format_; }
  /// That of new files. Unless the definition has one, the first call looks at the files of a table that
  /// other tools may have written.
  const Dialect& dialect() const;
  PartitionRegistry* registry() const { return registry_.get(); }
  const Watchers& watchers() const { return watchers_; }
  std::unique_ptr<Lock> NewLock(const std::string& job) const {
    return new_lock_ ? new_lock_(TargetOfLock(job)) : Lock::Empty();
  }

  Pin& pin() const { return *pin_; }

  /// False for a directory that is known only by its path. Its log can be read, but not acted on.
  bool has_definition() const { return !schema().fields.empty(); }

  /// The command that recovers it, in back quotes.
  std::string RecoverCommand() const {
    return has_definition() ? "`lochan recover " + name() + "`" : "`lochan recover`";
  }

  /// Positions in the schema of the columns that files hold.
  const std::vector<int>& data_columns() const { return data_columns_; }
  std::vector<Field> DataFields() const;

 private:
  std::shared_ptr<const FileFormat> format_;
  std::shared_ptr<PartitionRegistry> registry_;
  NewLockFunction new_lock_;
  Watchers watchers_;
  std::vector<int> data_columns_;
  mutable std::mutex dialect_mutex_;
  mutable std::optional<Dialect> dialect_;
  std::shared_ptr<Pin> pin_ = services().pins->Of(location());
};

}  // namespace lochan

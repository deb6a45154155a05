#pragma once

#include "format/dialect.h"
#include "table/abilities.h"
#include "table/lifecycle/table_host.h"

namespace lochan {

/// A Hive-style table, Paimon's "format table": its rows are whatever its partitions' directories hold.
/// The folders beside this file read, write, commit and adopt it.
class DirectoryTable final : public WritableTable,
                             public SharedWrites,
                             public DoneMarkers,
                             public Recoverable,
                             public PartitionDirectories,
                             public Versions,
                             public std::enable_shared_from_this<DirectoryTable> {
 public:
  using Watchers = std::vector<std::shared_ptr<CommitWatcher>>;

  /// `registry` is null unless the catalog manages the partitions. OpenDirectory() supplies it and
  /// `watchers`.
  DirectoryTable(TableDefinition definition, TableServices services,
                 std::shared_ptr<PartitionRegistry> registry = nullptr, Watchers watchers = {});

  /// Refuses a schema or options that a directory table cannot have.
  static void Validate(const TableSchema& schema, const Context& context);

  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override;
  std::unique_ptr<ScanPlan> Restore(std::string_view saved, const Filter& filter) const override;
  std::vector<FileInfo> Glob(const std::string& pattern,
                             const std::function<std::vector<FileInfo>()>& list) const override;

  WriteSummary Write(const WriteMode& mode, RowSource* rows) const override;
  std::vector<PartitionChange> Preview(const WriteMode& mode, RowSource* rows) const override;
  bool HasLanded() const override;
  void LeaveReceipt() const override;
  void AwaitCommit() const override;
  std::vector<Partition> Partitions(const std::vector<PartitionPattern>& patterns) const override;
  std::vector<StoredPartition> StoredPartitions() const override;
  std::optional<std::int64_t> DropPartitions(const std::vector<PartitionPattern>& patterns) const override;
  std::vector<std::string> LocationsKeptByDrop(const std::vector<Partition>& partitions) const override;
  bool HasUtcClockIn(const Field& column) const override { return dialect().HasUtcClockIn(column); }
  bool may_have_blank_keys() const override { return definition().external; }

  const SharedWrites* shared_writes() const override { return this; }
  void CheckWrite(const WriteMode& mode) const override;
  std::string LayoutOfFiles() const override;
  std::string StagePart(const std::string& job, const WriteMode& mode, std::int32_t task,
                        RowSource& rows) const override;
  WriteSummary CommitParts(const std::string& job, const WriteMode& mode,
                           const std::vector<std::string>& parts) const override;
  bool Revoke(const std::string& job) const override;
  std::vector<std::string> StagingPlaces() const override;

  const DoneMarkers* done_markers() const override { return this; }
  std::int64_t MarkDone(const std::vector<Partition>& partitions, bool dry_run) const override;
  DoneTimes FindDone(const std::vector<Partition>& partitions) const override;

  const Versions* versions() const override { return this; }
  std::vector<HistoryEntry> ListHistory(
      const std::function<bool(std::string_view column)>& is_needed) const override;
  std::int64_t ResolveVersion(const TableVersion& version) const override;
  Past PastAt(std::int64_t version) const override;
  WriteSummary RestoreFiles(const RestoreRequest& request) const override;
  std::vector<VersionDelta> DeltasBetween(std::int64_t from, std::optional<std::int64_t> to) const override;
  std::int64_t Vacuum(const VacuumRequest& request) const override;

  const Recoverable* recoverable() const override { return this; }
  void Recover(const Recovery& request) const override;

  const PartitionDirectories* partition_directories() const override { return this; }
  Result AddPartitions(const std::vector<NewPartition>& items, bool if_not_exists,
                       const CheckLocation& check_location) const override;
  Result Repair(bool add, bool drop) const override;
  Result Analyze(const PartitionSpec& partitions, StatisticsCollector::Depth depth,
                 const CountRowsElsewhere& count_rows) const override;
  RowCounts CountRows(std::vector<FileInfo> files) const override;
  std::map<std::string, PartitionStatistics> CollectStatistics(
      const std::vector<Partition>& partitions, StatisticsCollector::Depth depth) const override;

  /// As TableKind::HasAbortedCreation().
  bool HasAbortedCreation() const;

  const std::shared_ptr<const FileFormat>& format() const { return format_; }
  /// The dialect in which new files are written. If the definition has none, and other tools may have written
  /// the table, the first call samples its files.
  const Dialect& dialect() const;
  PartitionRegistry* registry() const { return registry_.get(); }
  const Watchers& watchers() const { return watchers_; }
  std::unique_ptr<Lock> NewLock(const std::string& job) const {
    return services().catalog.locks->Create(TargetOfLock(job));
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
  Watchers watchers_;
  std::vector<int> data_columns_;
  mutable std::mutex dialect_mutex_;
  mutable std::optional<Dialect> dialect_;
  std::shared_ptr<Pin> pin_ = services().pins->Of(location());
};

/// With the registry and the watchers that its options ask for. Does no I/O.
std::shared_ptr<const DirectoryTable> OpenDirectory(TableDefinition table, TableServices services);

inline std::shared_ptr<const DirectoryTable> OpenDirectory(const TableHost& host,
                                                           const TableDefinition& table) {
  return OpenDirectory(table, host.services_for(table));
}

}  // namespace lochan

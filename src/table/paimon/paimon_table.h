#pragma once

#include "table/abilities.h"
#include "table/paimon/metadata/layout.h"
#include "table/paimon/metadata/manifest_store.h"
#include "table/paimon/write/snapshot_commit.h"
#include "table/table_version.h"

namespace lochan::paimon {

/// A Paimon snapshot table: its rows are those of the files that a snapshot's manifests name. Open one for
/// each statement. The folders beside this file read, write and maintain it.
class PaimonTable final : public WritableTable,
                          public SharedWrites,
                          public DoneMarkers,
                          public Recoverable,
                          public Versions {
 public:
  /// Optional. If given, it is used instead of MakeCommit().
  using NewCommitFunction =
      std::function<std::unique_ptr<SnapshotCommit>(const LockTarget&, std::shared_ptr<const History>)>;

  /// Reads the schema, and finds the snapshot if `version` names one. `version.branch` may be combined with a
  /// snapshot id, a tag or a time.
  static std::shared_ptr<const PaimonTable> Open(TableDefinition definition, const TableVersion& version,
                                                 TableServices services,
                                                 NewCommitFunction new_commit = nullptr);

  /// For a table that has no files yet, and whose definition has its schema.
  static std::shared_ptr<const PaimonTable> Unstored(TableDefinition definition, TableServices services);

  /// `stored` has the definition's schema.
  PaimonTable(TableDefinition definition, StoredSchema stored, std::shared_ptr<const History> history,
              std::optional<Snapshot> chosen, TableServices services, NewCommitFunction new_commit);

  const StoredSchema& stored_schema() const { return stored_; }
  const Layout& layout() const { return layout_; }
  const History& history() const { return *history_; }
  const ManifestStore& manifests() const { return manifests_; }

  /// The snapshot that time travel chose, or else the latest one now.
  std::optional<Snapshot> Current() const { return chosen_ ? chosen_ : history_->Latest(); }
  /// The snapshot that time travel chose, or else the one that all of the statement's scans see.
  std::optional<Snapshot> Pinned() const { return chosen_ ? chosen_ : PinnedOf(*history_); }
  /// The snapshot of `branch` that all of the statement's scans see.
  std::optional<Snapshot> PinnedOf(const History& branch) const;
  std::shared_ptr<Pin> PinOf(const History& branch) const;
  /// Another branch, with its newest schema.
  std::shared_ptr<const PaimonTable> OfBranch(const std::string& branch) const;
  /// The branch that `scan.fallback-branch` names, with its own keys and options, as of the same time as this
  /// table. Null if there is none. Refuses a branch whose columns differ from the table's.
  std::shared_ptr<const PaimonTable> Fallback() const;

  /// The files of the fallback branch that a query reads: those of the partitions that this snapshot lacks.
  Entries FallbackFiles(const PaimonTable& fallback, const std::vector<PartitionPattern>& patterns) const;

  bool is_time_travel() const { return chosen_.has_value(); }

  /// A snapshot's files in the partitions that `wanted` accepts. `within` is a filter on the table's columns
  /// that must hold for all those partitions; it is used to skip manifests.
  Entries Files(const std::optional<Snapshot>& snapshot, const Filter& within = {},
                const std::function<bool(const Partition&)>& wanted = {}) const;
  /// A snapshot's files in the partitions that fit one of the patterns.
  Entries Files(const std::optional<Snapshot>& snapshot, const std::vector<PartitionPattern>& patterns) const;

  /// The partitions that the files are in.
  PartitionSet PartitionsOf(const Entries& files) const;
  /// The lock and publisher for one writer, whose commit user is `user`.
  std::unique_ptr<SnapshotCommit> NewCommit(const std::string& user) const;

  /// Beside positions in the schema, its plans take these. The row kind must come last, needs a primary key,
  /// and brings the rows that delete.
  static constexpr int kRowKindColumn = -2;
  static constexpr int kRowIdColumn = -3;
  static constexpr int kRowVersionColumn = -4;

  /// A scan of just these files, as a snapshot has them.
  std::unique_ptr<ScanPlan> PlanFiles(const Snapshot& snapshot, const Entries& files,
                                      const ScanFilter& filter) const;

  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override;
  std::unique_ptr<ScanPlan> Restore(std::string_view saved, const Filter& filter) const override;
  std::optional<std::string> branch() const override;
  WriteSummary Write(const WriteMode& mode, RowSource* rows) const override;
  std::vector<PartitionChange> Preview(const WriteMode& mode, RowSource* rows) const override;
  bool HasLanded() const override;
  void LeaveReceipt() const override;
  std::vector<Partition> Partitions(const std::vector<PartitionPattern>& patterns) const override;
  std::vector<Partition> ReadablePartitions(const std::vector<PartitionPattern>& patterns) const override;
  std::vector<StoredPartition> StoredPartitions() const override;
  std::optional<std::int64_t> DropPartitions(const std::vector<PartitionPattern>& patterns) const override;
  std::optional<WriteSummary> Compact(const std::vector<PartitionPattern>& patterns) const override;
  void FenceWriters() const override;
  bool deletes_by_position() const override { return layout_.has_vectors && !layout_.has_key(); }

  const Versions* versions() const override { return is_time_travel() ? nullptr : this; }
  std::vector<HistoryEntry> ListHistory(
      const std::function<bool(std::string_view column)>& is_needed) const override;
  std::int64_t ResolveVersion(const TableVersion& version) const override;
  Past PastAt(std::int64_t version) const override;
  WriteSummary RestoreFiles(const RestoreRequest& request) const override;
  std::vector<VersionDelta> DeltasBetween(std::int64_t from, std::optional<std::int64_t> to) const override;
  std::int64_t Vacuum(const VacuumRequest& request) const override;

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

  const Recoverable* recoverable() const override { return this; }
  void Recover(const Recovery& request) const override;

 private:
  StoredSchema stored_;
  Layout layout_;
  std::shared_ptr<const History> history_;
  ManifestStore manifests_;
  std::optional<Snapshot> chosen_;
  NewCommitFunction new_commit_;
};

/// The snapshot that `version` names, if any. A name is a tag, or else a snapshot's id. Throws kNotFound.
std::optional<Snapshot> Choose(const History& history, const TableVersion& version);

Entries PointersTo(const std::vector<Entry>& entries);

/// A pattern for each partition that the files are in.
std::vector<PartitionPattern> PatternsOf(const Layout& layout, const std::vector<Entry>& files);

}  // namespace lochan::paimon

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/abilities.h"
#include "table/history/versions.h"
#include "table/iceberg/metadata/manifest_reader.h"
#include "table/iceberg/read/plan_files.h"
#include "table/writable_table.h"

namespace lochan::iceberg {

/// One state of an Iceberg table: a metadata file, and one of its snapshots and schemas. Open one for each
/// statement. The folders beside this file read, write and maintain it. Unless its catalog owns it, only
/// reads may be asked of it.
class IcebergTable final : public WritableTable,
                           public SharedWrites,
                           public Recoverable,
                           public OwnRewrites,
                           public Versions {
 public:
  static std::shared_ptr<const IcebergTable> Open(TableDefinition definition, const TableVersion& version,
                                                  TableServices services);
  /// The same for metadata that has been read, or that is not stored yet.
  static std::shared_ptr<const IcebergTable> Of(TableDefinition definition, LocatedTable located,
                                                const TableVersion& version, TableServices services);
  /// Use Open() or Of(). `branch` is empty for a past state.
  IcebergTable(TableDefinition definition, TableServices services,
               std::shared_ptr<const LocatedTable> located, const Snapshot* snapshot, std::string branch);

  const LocatedTable& located() const { return *located_; }
  const Metadata& metadata() const { return located_->metadata(); }
  const ManifestReader& manifests() const { return manifests_; }
  /// Null if nothing was ever written.
  const Snapshot* snapshot() const { return snapshot_; }
  /// The branch that it reads and writes. Empty for a past state.
  const std::string& ref() const { return branch_; }
  /// The partition spec of new files.
  const PartitionSpec& spec() const { return metadata().Spec(metadata().default_spec_id); }
  bool has_lineage() const { return metadata().format_version >= 3; }
  /// The same branch as it is now, for a statement that makes several commits.
  std::shared_ptr<const IcebergTable> Refreshed() const;
  /// Refuses a table that lochan cannot commit to.
  void CheckWritable() const;

  /// A snapshot's files that may have rows which meet the filter. This is not noted as a read of the
  /// statement.
  PlannedFiles FilesOf(const Snapshot* snapshot, const Filter& filter = {}) const;
  /// A file's values of the partition keys. Nothing if it is older than one of them.
  std::optional<Partition> KeysOf(const DeleteIndex::File& file) const;
  /// What the statement has read of this branch: the filter of each scan, and its files if it was a scan of
  /// this object by a statement that writes it.
  struct Read {
    Filter filter;
    std::shared_ptr<const PlannedFiles> files;
  };
  std::vector<Read> reads() const;

  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override;
  std::unique_ptr<ScanPlan> Restore(std::string_view saved, const Filter& filter) const override;
  std::optional<Field> hidden_column() const override;

  std::optional<std::string> branch() const override;
  WriteSummary Write(const WriteMode& mode, RowSource* rows) const override;
  std::vector<PartitionChange> Preview(const WriteMode& mode, RowSource* rows) const override;
  bool HasLanded() const override;
  void LeaveReceipt() const override;
  void FenceWriters() const override;
  std::vector<Partition> Partitions(const std::vector<PartitionPattern>& patterns) const override;
  std::vector<StoredPartition> StoredPartitions() const override;
  std::optional<std::int64_t> DropPartitions(const std::vector<PartitionPattern>& patterns) const override;
  bool may_have_blank_keys() const override { return true; }

  const OwnRewrites* own_rewrites() const override { return this; }
  WriteSummary Optimize(const ScanPlan& plan, const RowOrder& order) const override;

  const Versions* versions() const override { return branch_.empty() ? nullptr : this; }
  bool has_rising_numbers() const override { return false; }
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

  const Recoverable* recoverable() const override { return this; }
  void Recover(const Recovery& request) const override;

 private:
  std::shared_ptr<Pin> pin() const;

  const std::shared_ptr<const LocatedTable> located_;
  const Snapshot* const snapshot_;
  const std::string branch_;
  const ManifestReader manifests_;
  mutable std::mutex mutex_;
  mutable std::vector<Read> reads_;
};

}  // namespace lochan::iceberg

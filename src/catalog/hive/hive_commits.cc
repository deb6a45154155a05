#include "catalog/hive/hive_commits.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/hive_partitions.h"
#include "options/hive_options.h"

namespace lochan::hive {
namespace {

class Watcher final : public CommitWatcher {
 public:
  enum class Role : std::uint8_t { kCatalog, kCopy };

  Watcher(std::shared_ptr<Metastore> metastore, TableDefinition table, Role role)
      : metastore_(std::move(metastore)), table_(std::move(table)), role_(role) {}

  void CheckWritable() override {
    const std::optional<Thrift> entry = metastore_->FindTable(table_.name);
    if (role_ == Role::kCopy && (!entry || !HasSameKeys(*entry))) throw NoCounterpart();
    if (!entry) return;  // CREATE TABLE ... AS stages its rows first.
    const Thrift& storage = (*entry)[table_field::kStorage];
    TextMap parameters = (*entry)[table_field::kParameters].map();
    const std::string_view kind = !storage[storage_field::kBucketColumns].items().empty() ||
                                          parameters.contains("spark.sql.sources.schema.numBuckets")
                                      ? "bucketed"
                                  : storage[storage_field::kHasSubdirectories].number() != 0
                                      ? "skewed into directories"
                                  : EqualsIgnoreCase(parameters["transactional"], "true") ? "transactional"
                                                                                          : "";
    if (kind.empty()) return;
    Fail(ErrorCode::kUnsupported,
         "{} is {} in the Hive metastore, so other engines would misread lochan's files. Write it with the "
         "engine that made it.",
         table_.name.ToString(), kind);
  }

  void Changed(const std::vector<RegisteredPartition>& written,
               const std::vector<std::string>& dropped) override {
    const bool partitioned = !table_.schema.partition_keys.empty();
    std::optional<Thrift> entry = metastore_->FindTable(table_.name);
    if (!entry || !HasSameKeys(*entry)) {
      // The commit is decided, and trying again would not help.
      if (role_ == Role::kCopy) metastore_->context().Warn(NoCounterpart().what());
      return;
    }
    const bool has_registry = role_ == Role::kCatalog && !table_.is_paimon() &&
                              table_.schema.options.Flag(option::kManagedPartitions);
    if (partitioned && !has_registry) {
      const std::shared_ptr<PartitionRegistry> registry = MakeRegistry(*metastore_, table_);
      registry->Unregister(dropped);
      Register(*registry, written);
    }
    if (!table_.is_paimon()) WithdrawStatistics(std::move(*entry));
  }

 private:
  // A partition that the metastore cannot hold must neither keep the commit open nor keep out the others.
  void Register(PartitionRegistry& registry, const std::vector<RegisteredPartition>& partitions) const {
    using enum PartitionRegistry::Statistics;
    try {
      registry.Register(partitions, table_.is_paimon() ? kKeep : kReplace);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      if (partitions.size() == 1) return metastore_->context().Warn(error.what());
      const auto middle = partitions.begin() + std::ssize(partitions) / 2;
      Register(registry, {partitions.begin(), middle});
      Register(registry, {middle, partitions.end()});
    }
  }

  bool HasSameKeys(const Thrift& entry) const {
    return std::ranges::equal(
        entry[table_field::kPartitionKeys].items(), table_.schema.partition_keys, EqualsIgnoreCase,
        [](const Thrift& key) -> const std::string& { return key[column_field::kName].text(); });
  }

  Error NoCounterpart() const {
    return {ErrorCode::kNotFound, Format("The metastore that '{}' names has no table {} with the "
                                         "partition keys ({}). Create it there, or unset the option.",
                                         option::kHiveSyncUrl.key, table_.name.ToString(),
                                         Join(table_.schema.partition_keys, ", "))};
  }

  // Hive would otherwise answer count(*) from them.
  void WithdrawStatistics(Thrift entry) const {
    TextMap parameters = entry[table_field::kParameters].map();
    const std::size_t before = parameters.size();
    WithdrawClaims(parameters);
    for (const char* key : {"numRows", "numFiles", "totalSize"}) parameters.erase(key);
    if (parameters.size() == before) return;
    metastore_->AlterTable(table_.name, entry.Set(table_field::kParameters, Thrift::Map(parameters)));
  }

  const std::shared_ptr<Metastore> metastore_;
  const TableDefinition table_;
  const Role role_;
};

class WatchedCommit final : public paimon::SnapshotCommit {
 public:
  WatchedCommit(std::unique_ptr<Lock> lock, std::unique_ptr<SnapshotCommit> files,
                std::shared_ptr<CommitWatcher> watcher, const Context& context)
      : SnapshotCommit(std::move(lock)),
        files_(std::move(files)),
        watcher_(std::move(watcher)),
        context_(context) {}

  bool may_land_late() const override { return files_->may_land_late(); }

 private:
  // After a failure the snapshot may still be published, and a partition too many does no harm.
  bool Publish(const paimon::Snapshot& snapshot, const paimon::SnapshotChange& snapshot_change) override {
    try {
      if (!files_->Commit(snapshot, snapshot_change)) return false;
    } catch (const Error&) {
      Tell(snapshot_change);
      throw;
    }
    Tell(snapshot_change);
    return true;
  }

  void Tell(const paimon::SnapshotChange& snapshot_change) const {
    try {
      std::vector<RegisteredPartition> written;
      for (const paimon::PartitionDelta& delta : snapshot_change.deltas()) {
        if (delta.files >= 0) written.push_back({delta.name});
      }
      if (!written.empty()) watcher_->Changed(written, {});
    } catch (const Error& error) {
      context_.Warn(Format("{} The commit stands, and the next write to those partitions registers them.",
                           error.what()));
    }
  }

  const std::unique_ptr<SnapshotCommit> files_;
  const std::shared_ptr<CommitWatcher> watcher_;
  const Context context_;
};

}  // namespace

std::shared_ptr<CommitWatcher> MakeWatcher(std::shared_ptr<Metastore> metastore,
                                           const TableDefinition& table) {
  return std::make_shared<Watcher>(std::move(metastore), table, Watcher::Role::kCatalog);
}

std::shared_ptr<CommitWatcher> MakeSyncWatcher(std::string_view address, const TableDefinition& table,
                                               const Options& connection, const Context& context) {
  return std::make_shared<Watcher>(std::make_shared<Metastore>(address, connection, context), table,
                                   Watcher::Role::kCopy);
}

std::unique_ptr<paimon::SnapshotCommit> MakeWatchedCommit(std::unique_ptr<Lock> lock,
                                                          std::shared_ptr<const paimon::History> history,
                                                          std::shared_ptr<CommitWatcher> watcher,
                                                          const Context& context) {
  return std::make_unique<WatchedCommit>(std::move(lock),
                                         paimon::MakeFileCommit(Lock::Empty(), std::move(history), context),
                                         std::move(watcher), context);
}

}  // namespace lochan::hive

#include "catalog/hive/hive_commits.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/hive_partitions.h"
#include "catalog/hive/projection.h"
#include "options/hive_options.h"
#include "table/kind.h"

namespace lochan::hive {
namespace {

class Watcher final : public CommitWatcher {
 public:
  enum class Role : std::uint8_t { kCatalog, kCopy };

  Watcher(std::shared_ptr<EntryStore> store, Role role) : store_(std::move(store)), role_(role) {}

  void CheckWritable(const TableDefinition& table) override {
    const std::optional<Thrift> entry = store_->FindTable(table.name);
    if (role_ == Role::kCopy && (!entry || !HasSameKeys(table, *entry))) throw NoCounterpart(table);
    if (!entry) return;  // CREATE TABLE ... AS stages its rows first.
    CheckProjectionFindsNewPartitions(table.name, *entry);
    const Thrift& storage = (*entry)[table_field::kStorage];
    TextMap parameters = (*entry)[table_field::kParameters].map();
    std::string_view kind;
    if (!storage[storage_field::kBucketColumns].items().empty() ||
        parameters.contains("spark.sql.sources.schema.numBuckets")) {
      kind = "bucketed";
    } else if (storage[storage_field::kHasSubdirectories].number() != 0) {
      kind = "skewed into directories";
    } else if (EqualsIgnoreCase(parameters["transactional"], "true")) {
      kind = "transactional";
    }
    if (kind.empty()) return;
    Fail(ErrorCode::kUnsupported,
         "{} is {} in its catalog, so other engines would misread lochan's files. Write it with the "
         "engine that made it.",
         table.name.ToString(), kind);
  }

  void Changed(const TableDefinition& table, const std::vector<RegisteredPartition>& written,
               const std::vector<std::string>& dropped) override {
    const bool partitioned = !table.schema.partition_keys.empty();
    std::optional<Thrift> entry = store_->FindTable(table.name);
    if (!entry || !HasSameKeys(table, *entry)) {
      // The commit is decided, and retrying would not help, so only warn.
      if (role_ == Role::kCopy) store_->context().Warn(NoCounterpart(table).what());
      return;
    }
    // A snapshot table has no registry, and keeps its statistics in its own files.
    const bool has_snapshots = table.kind().traits().has_snapshots;
    const bool has_registry =
        role_ == Role::kCatalog && !has_snapshots && table.schema.options.Flag(option::kManagedPartitions);
    if (partitioned && !has_registry && !HasProjection(*entry)) {
      const std::shared_ptr<PartitionRegistry> registry = MakeRegistry(*store_, table);
      registry->Unregister(dropped);
      Register(*registry, written, has_snapshots ? Statistics::kKeep : Statistics::kReplace);
    }
    while (!has_snapshots && entry && !RemoveStatistics(table.name, std::move(*entry))) {
      store_->context().ThrowIfCancelled();
      entry = store_->FindTable(table.name);
    }
  }

 private:
  using Statistics = PartitionRegistry::Statistics;

  // A partition that the metastore cannot hold must not keep the commit open or block the other partitions.
  // So a refused batch is halved until that partition is alone, and it is skipped with a warning.
  void Register(PartitionRegistry& registry, const std::vector<RegisteredPartition>& partitions,
                Statistics existing) const {
    try {
      registry.Register(partitions, existing);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      if (partitions.size() == 1) return store_->context().Warn(error.what());
      const auto middle = partitions.begin() + std::ssize(partitions) / 2;
      Register(registry, {partitions.begin(), middle}, existing);
      Register(registry, {middle, partitions.end()}, existing);
    }
  }

  static bool HasSameKeys(const TableDefinition& table, const Thrift& entry) {
    return std::ranges::equal(
        entry[table_field::kPartitionKeys].items(), table.schema.partition_keys, EqualsIgnoreCase,
        [](const Thrift& key) -> const std::string& { return key[column_field::kName].text(); });
  }

  static Error NoCounterpart(const TableDefinition& table) {
    return {ErrorCode::kNotFound,
            Format("The metastore that '{}' names has no table {} with the partition keys ({}). Create it "
                   "there, or unset the option.",
                   option::kHiveSyncUrl.key, table.name.ToString(), Join(table.schema.partition_keys, ", "))};
  }

  // Removes the table's statistics, which the write has made stale. Hive would otherwise answer count(*) from
  // them. Returns false if another job has changed the entry first.
  bool RemoveStatistics(const TableName& name, Thrift entry) const {
    TextMap parameters = entry[table_field::kParameters].map();
    const std::size_t before = parameters.size();
    RemoveAccuracyParameters(parameters);
    for (const char* key : {"numRows", "numFiles", "totalSize"}) parameters.erase(key);
    return parameters.size() == before ||
           store_->UpdateTable(name, entry.Set(table_field::kParameters, Thrift::Map(parameters)));
  }

  const std::shared_ptr<EntryStore> store_;
  const Role role_;
};

}  // namespace

std::shared_ptr<CommitWatcher> MakeWatcher(std::shared_ptr<EntryStore> store) {
  return std::make_shared<Watcher>(std::move(store), Watcher::Role::kCatalog);
}

std::shared_ptr<CommitWatcher> MakeSyncWatcher(std::string_view address, const Options& connection,
                                               const Context& context) {
  return std::make_shared<Watcher>(std::make_shared<Metastore>(address, connection, context),
                                   Watcher::Role::kCopy);
}

}  // namespace lochan::hive

// Lists a table's partitions by its plain partition keys.

#include <algorithm>
#include <numeric>

#include "table/iceberg/read/scan.h"
#include "table/partition_spec.h"
#include "table/write/partition_splitter.h"

namespace lochan::iceberg {

// Only reading a file tells the partitions of one that is older than a key.
std::vector<Partition> IcebergTable::Partitions(const std::vector<PartitionPattern>& patterns) const {
  PartitionSet found;
  PlannedFiles older = FilesOf(snapshot_).Where([&](const Task& task) {
    std::optional<Partition> keys = KeysOf(task.file);
    if (keys) found.insert(*keys);
    return !keys;
  });
  std::vector<int> positions(key_columns().size());
  std::ranges::iota(positions, 0);
  PartitionSplitter splitter(positions);
  ForEachBatchOf(*this, std::move(older), key_columns(),
                 [&](const Task& /*task*/, const arrow::RecordBatch& rows) {
                   std::vector<std::uint32_t> numbers;
                   splitter.Assign(rows, numbers);
                 });
  found.insert(splitter.partitions().begin(), splitter.partitions().end());

  std::erase_if(found, [&](const Partition& values) {
    return std::ranges::none_of(patterns,
                                [&](const PartitionPattern& pattern) { return Fits(values, pattern); });
  });
  return {found.begin(), found.end()};
}

// A file whose snapshot has expired is at least as old as the oldest that is kept.
std::vector<StoredPartition> IcebergTable::StoredPartitions() const {
  const std::vector<const Snapshot*> ancestry = metadata().Ancestry(snapshot_);
  std::map<Partition, PartitionStatistics, PartitionLess> sizes;
  manifests_.ForEachFile(snapshot_, [&](const Entry& entry) {
    const std::optional<Partition> keys = KeysOf(entry.file());
    if (!keys || entry.holds_deletes) return;
    const Snapshot* added = metadata().Find(entry.snapshot_id);
    const PartitionStatistics own{entry.details.rows, entry.details.size, 1,
                                  (added != nullptr ? added : ancestry.back())->timestamp_millis};
    if (const auto [size, is_new] = sizes.try_emplace(*keys, own); !is_new) size->second.Add(own);
  });
  std::vector<StoredPartition> partitions;
  for (const auto& [keys, size] : sizes) partitions.push_back({names().Display(keys), size});
  return partitions;
}

}  // namespace lochan::iceberg

#include <arrow/record_batch.h>

#include "table/directory/read/read_view.h"
#include "table/directory/read/statistics.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/replaced.h"
#include "table/directory/write/stage.h"
#include "table/write/partition_splitter.h"
#include "table/write/write_steps.h"

namespace lochan {

std::vector<PartitionChange> DirectoryTable::Preview(const WriteMode& mode, RowSource* rows) const {
  CheckWrite(mode);
  dialect();  // It refuses a table whose directories it could not name.
  PartitionSplitter splitter(key_columns());
  std::vector<std::int64_t> counts;
  const auto count = [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    std::vector<std::uint32_t> numbers;
    splitter.Assign(*batch, numbers);
    counts.resize(splitter.partitions().size());
    for (const std::uint32_t number : numbers) ++counts[number];
  };
  if (rows != nullptr) ForEachCheckedBatch(*this, mode.kind, *rows, count);
  PlacePartitions(*this, splitter.partitions());  // It refuses values that no directory can be named for.

  std::map<Partition, PartitionChange, PartitionLess> changes;
  if (const std::optional<Partition> named = StaticPartition(*this, mode)) changes.try_emplace(*named);
  for (std::size_t i = 0; i < counts.size(); ++i) changes[splitter.partitions()[i]].rows_added = counts[i];
  const SettledListing listing = ListSettled(
      *this, {}, Purpose::kPartitions, [&] { return ListReplaced(*this, mode, splitter.partitions()); });
  std::vector<DirectoryChange> replaced;
  for (const PartitionDirectory& directory : listing.directories)
    replaced.emplace_back(DirectoryChange::Of(directory, DirectoryChange::Data::kReplaced)).old_files =
        directory.files;
  CheckCanDelete(*this, replaced);

  const std::vector<std::optional<std::int64_t>> old_rows = CountRowsInFooters(*this, listing.directories);
  auto next_count = old_rows.begin();
  for (const PartitionDirectory& directory : listing.directories) {
    for (const FileInfo& file : directory.files) {
      PartitionChange& change = changes[directory.values];
      ++change.files_deleted;
      change.bytes_deleted += file.size;
      AddCount(change.rows_deleted, *next_count++);
    }
  }
  return InOrder(*this, changes);
}

}  // namespace lochan

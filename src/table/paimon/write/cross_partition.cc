#include "table/paimon/write/cross_partition.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/tasks/task_window.h"
#include "schema/rows.h"
#include "table/paimon/read/file_locator.h"
#include "table/paimon/read/merge_reader.h"
#include "table/scan/row_key.h"

namespace lochan::paimon {
namespace {

constexpr std::int32_t kNowhere = -1;

// The number of each key's bucket, by the key's bytes.
using KeyPlaces = std::unordered_map<std::string, std::int32_t>;

// The other buckets of keys that are in several partitions, as Java leaves them with
// `cross-partition-upsert.index-ttl`.
using Doubles = std::unordered_map<const std::int32_t*, std::vector<std::int32_t>>;

void FindKeys(const PaimonTable& table, const FileLocator& locator, const Entries& files,
              const std::vector<int>& key_columns, const Filter& filter, BucketAssigner& assigner,
              KeyPlaces& places, Doubles& doubles) {
  std::map<std::int32_t, Entries> by_number;
  for (const Entry* file : files) by_number[assigner.NumberOf(file->bucket)].push_back(file);
  const std::vector<std::pair<std::int32_t, Entries>> buckets(by_number.begin(), by_number.end());
  const auto engine = std::make_shared<const MergeEngine>(table.schema(), table.layout(), key_columns);
  const auto projection =
      std::make_shared<const Projection>(engine->input_fields(), filter, table.schema().fields);
  std::mutex mutex;
  ForEach(table.context(), CoreCount(), buckets.size(), [&](std::size_t i) {
    std::string key;
    for (const Section& section : SplitIntoSections(locator.Locate(buckets[i].second), table.layout())) {
      const std::unique_ptr<RowSource> rows =
          ReadMerged(table.storage(), section, projection, engine, MergeEngine::Use::kQuery);
      while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
        table.context().ThrowIfCancelled();
        const RowKeys keys(batch->columns());
        for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
          keys.Get(row, key);
          const auto found = places.find(key);
          if (found == places.end()) continue;
          const std::scoped_lock lock(mutex);
          if (found->second != kNowhere) doubles[&found->second].push_back(found->second);
          found->second = buckets[i].first;
        }
      }
    }
  });
}

// The rows at `chosen`, each with the partition keys of its bucket.
std::shared_ptr<arrow::RecordBatch> InTheirPartitions(const PaimonTable& table,
                                                      const arrow::RecordBatch& rows,
                                                      std::vector<std::int64_t> chosen,
                                                      const std::vector<std::int32_t>& numbers,
                                                      const std::vector<Bucket>& buckets) {
  std::vector<Partition> partitions;
  partitions.reserve(buckets.size());
  for (const Bucket& bucket : buckets) partitions.push_back(table.layout().PartitionOf(bucket));
  arrow::ArrayVector columns = TakeRows(rows, std::move(chosen))->columns();
  for (std::size_t level = 0; level < table.key_columns().size(); ++level) {
    std::shared_ptr<arrow::Array>& column = columns[table.key_columns()[level]];
    const std::unique_ptr<arrow::ArrayBuilder> values = Unwrap(arrow::MakeBuilder(column->type()));
    for (const std::int32_t number : numbers) AppendValue(*values, partitions[number][level]);
    column = Unwrap(values->Finish());
  }
  return arrow::RecordBatch::Make(rows.schema(), std::ssize(numbers), std::move(columns));
}

}  // namespace

PlacedRows PlaceAcrossPartitions(const PaimonTable& table, const std::optional<Snapshot>& snapshot,
                                 const Entries& files, const arrow::RecordBatch& rows, std::int8_t kind,
                                 BucketAssigner& assigner) {
  std::vector<int> key_columns;
  for (const std::string& name : table.schema().primary_keys)
    key_columns.push_back(FindField(table.schema().fields, name));
  const RowKeys keys(Unwrap(rows.SelectColumns(key_columns))->columns());
  KeyPlaces places(rows.num_rows());
  std::vector<std::int32_t*> place_of_row;
  std::string key;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    keys.Get(row, key);
    place_of_row.push_back(&places.try_emplace(key, kNowhere).first->second);
  }
  Doubles doubles;
  ColumnStats leading;
  leading.Add(*rows.column(table.layout().key_columns[0]));
  FindKeys(table, FileLocator(table, snapshot), files, key_columns,
           LeadingKeyBetween(table.layout(), leading.min(), leading.max()), assigner, places, doubles);

  std::map<std::string, BucketFiller> fillers;
  const auto filler_of = [&](const std::string& partition) -> BucketFiller& {
    return fillers.try_emplace(partition, table.options()).first->second;
  };
  for (const Entry* file : files) filler_of(file->bucket.partition).keys[file->bucket.number] += file->rows;

  PlacedRows placed;
  std::vector<std::int64_t> chosen;
  const auto add = [&](std::int64_t row, std::int8_t row_kind, std::int32_t bucket) {
    chosen.push_back(row);
    placed.kinds.push_back(row_kind);
    placed.buckets.push_back(bucket);
  };
  const MergeEngine::Kind engine = MergeEngine::KindOf(table.options());
  const std::vector<std::int32_t> named = assigner.Assign(rows);
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    std::int32_t& place = *place_of_row[row];
    const std::string partition = assigner.buckets()[named[row]].partition;
    // A key that is in several is deleted or changed in the partition that the row names.
    if (const auto others = doubles.find(&place); others != doubles.end()) {
      for (std::int32_t& other : others->second) {
        if (assigner.buckets()[other].partition == partition) std::swap(other, place);
      }
    }
    if (place != kNowhere && kind != kDeleteRow && assigner.buckets()[place].partition != partition) {
      if (engine == MergeEngine::Kind::kFirstRow) continue;
      if (engine == MergeEngine::Kind::kDeduplicate) add(row, kDeleteRow, std::exchange(place, kNowhere));
    }
    if (place == kNowhere && kind == kDeleteRow) continue;
    if (place == kNowhere) place = assigner.NumberOf({partition, filler_of(partition).Take(row)});
    add(row, kind, place);
  }
  placed.rows = InTheirPartitions(table, rows, std::move(chosen), placed.buckets, assigner.buckets());
  return placed;
}

}  // namespace lochan::paimon

#include "table/paimon/write/bucket_assigner.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/tasks/task_window.h"
#include "options/paimon_options.h"
#include "table/paimon/metadata/binary_row.h"
#include "table/scan/row_key.h"

namespace lochan::paimon {
namespace {

// Some of a batch's columns as binary rows.
class RowEncoder {
 public:
  RowEncoder(const arrow::RecordBatch& rows, const std::vector<int>& columns,
             const std::vector<Field>& fields)
      : columns_(Unwrap(rows.SelectColumns(columns))->columns()), fields_(fields), values_(fields.size()) {}

  std::string operator()(std::int64_t row) {
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = ValueAt(*columns_[i], row);
    return EncodeRow(fields_, values_);
  }

 private:
  arrow::ArrayVector columns_;
  const std::vector<Field>& fields_;
  std::vector<Value> values_;
};

}  // namespace

std::int32_t BucketAssigner::NumberOf(const Bucket& bucket) {
  const auto [found, is_new] = numbers_.try_emplace(bucket, buckets_.size());
  if (is_new) buckets_.push_back(bucket);
  return found->second;
}

std::int32_t BucketAssigner::TotalBuckets(const std::string& partition) {
  if (table_.layout().bucket_mode != BucketMode::kPostponed) return table_.layout().buckets;
  if (!postponed_totals_) {
    postponed_totals_.emplace();
    for (const Entry* file : table_.Files(table_.Current())) {
      if (file->bucket.number >= 0)
        postponed_totals_->try_emplace(file->bucket.partition, file->total_buckets);
    }
  }
  return postponed_totals_->try_emplace(partition, table_.options().Number(option::kPostponedBuckets))
      .first->second;
}

std::vector<std::int32_t> BucketAssigner::FirstBuckets(const arrow::RecordBatch& rows) {
  RowEncoder encode(rows, table_.key_columns(), table_.layout().partition_fields);
  const RowKeys partitions(Unwrap(rows.SelectColumns(table_.key_columns()))->columns());
  std::vector<std::int32_t> firsts;
  firsts.reserve(rows.num_rows());
  std::string key;
  std::string previous;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    partitions.Get(row, key);
    if (row > 0 && key == previous) {
      firsts.push_back(firsts.back());
      continue;
    }
    const auto [found, is_new] = firsts_.try_emplace(key);
    if (is_new) found->second = NumberOf({encode(row), 0});
    firsts.push_back(found->second);
    previous.swap(key);
  }
  return firsts;
}

std::vector<std::int32_t> BucketAssigner::DynamicBuckets(const arrow::RecordBatch& rows,
                                                         const std::vector<std::int32_t>& firsts) const {
  RowEncoder encode(rows, table_.layout().key_columns, table_.layout().key_fields);
  std::vector<std::vector<std::int32_t>> by_partition(buckets_.size());
  for (std::int64_t row = 0; row < rows.num_rows(); ++row)
    by_partition[firsts[row]].push_back(HashOf(encode(row)));
  ForEach(table_.context(), CoreCount(), by_partition.size(), [&](std::size_t i) {
    if (!by_partition[i].empty()) by_partition[i] = index_->Place(buckets_[i].partition, by_partition[i]);
  });
  std::vector<std::size_t> taken(by_partition.size());
  std::vector<std::int32_t> buckets;
  buckets.reserve(firsts.size());
  for (const std::int32_t first : firsts) buckets.push_back(by_partition[first][taken[first]++]);
  return buckets;
}

std::vector<std::int32_t> BucketAssigner::Assign(const arrow::RecordBatch& rows) {
  const Layout& layout = table_.layout();
  std::vector<std::int32_t> numbers = FirstBuckets(rows);
  if (index_ == nullptr && (layout.bucket_columns.empty() || layout.buckets == 1)) return numbers;

  struct InPartition {
    std::int32_t total = 0;
    std::unordered_map<std::int32_t, std::int32_t> numbers;
  };
  std::unordered_map<std::int32_t, InPartition> partitions;
  const std::vector<std::int32_t> dynamic =
      index_ != nullptr ? DynamicBuckets(rows, numbers) : std::vector<std::int32_t>();
  RowEncoder encode(rows, layout.bucket_columns, layout.bucket_fields);
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    const std::int32_t first = numbers[row];
    InPartition& partition = partitions[first];
    if (partition.total == 0) partition.total = TotalBuckets(buckets_[first].partition);
    const std::int32_t bucket = index_ != nullptr ? dynamic[row] : BucketOf(encode(row), partition.total);
    const auto [found, is_new] = partition.numbers.try_emplace(bucket);
    if (is_new) found->second = NumberOf({buckets_[first].partition, bucket});
    numbers[row] = found->second;
  }
  return numbers;
}

}  // namespace lochan::paimon

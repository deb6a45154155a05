#include "table/write/partition_splitter.h"

#include <arrow/api.h>
#include <arrow/util/hashing.h>

#include "base/arrow_status.h"
#include "table/scan/row_key.h"

namespace lochan {

struct PartitionSplitter::Seen {
  arrow::internal::BinaryMemoTable<arrow::LargeBinaryBuilder> keys{arrow::default_memory_pool()};
  std::vector<std::uint32_t> numbers;  // By the index of the key.
  // For a single key of four bytes, such as a date: the latest value with each remainder, and its number.
  std::vector<std::pair<std::int64_t, std::uint32_t>> recent{4096, {INT64_MIN, 0}};
};

PartitionSplitter::PartitionSplitter(std::vector<int> key_columns)
    : key_columns_(std::move(key_columns)), by_bytes_(std::make_unique<Seen>()) {}

PartitionSplitter::~PartitionSplitter() = default;

void PartitionSplitter::Assign(const arrow::RecordBatch& rows, std::vector<std::uint32_t>& numbers) {
  if (key_columns_.empty() && rows.num_rows() > 0)
    return numbers.resize(numbers.size() + rows.num_rows(), NumberOf({}, 0));
  arrow::ArrayVector keys;
  for (const int column : key_columns_) keys.push_back(rows.column(column));
  if (keys.size() == 1 && keys[0]->null_count() == 0 &&
      (keys[0]->type_id() == arrow::Type::INT32 || keys[0]->type_id() == arrow::Type::DATE32)) {
    const auto* values = keys[0]->data()->GetValues<std::int32_t>(1);
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      auto& known = by_bytes_->recent[values[row] & 4095];
      if (known.first != values[row]) known = {values[row], NumberOf(keys, row)};
      numbers.push_back(known.second);
    }
    return;
  }
  const RowKeys row_keys(keys);
  std::string key;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    row_keys.Get(row, key);
    std::int32_t index = 0;
    Check(by_bytes_->keys.GetOrInsert(key, &index));
    if (index == std::ssize(by_bytes_->numbers)) by_bytes_->numbers.push_back(NumberOf(keys, row));
    numbers.push_back(by_bytes_->numbers[index]);
  }
}

std::uint32_t PartitionSplitter::NumberOf(const arrow::ArrayVector& keys, std::int64_t row) {
  Partition partition;
  for (const std::shared_ptr<arrow::Array>& values : keys) partition.push_back(ValueAt(*values, row));
  const auto [entry, is_new] = by_value_.emplace(partition, static_cast<std::uint32_t>(partitions_.size()));
  if (is_new) partitions_.push_back(std::move(partition));
  return entry->second;
}

}  // namespace lochan

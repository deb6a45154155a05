#include "table/iceberg/read/key_join.h"

#include <numeric>
#include <unordered_map>

#include "table/change/bucket_spool.h"
#include "table/scan/row_key.h"

namespace lochan::iceberg {
namespace {

// Calls `take` with the key of each row in one bucket, and with a function that gives the numbers after that
// key.
template <typename Take>
void ForEachKey(BucketSpool& spool, std::size_t bucket, int key_count, int column_count, const Take& take) {
  std::vector<int> columns(column_count);
  std::ranges::iota(columns, 0);
  const std::unique_ptr<ScanPlan> plan = spool.TableOf({}, bucket, bucket + 1)->Plan({});
  const std::unique_ptr<RowSource> rows = plan->Project(columns)(0)->Load(0);
  std::string key;
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
    const arrow::ArrayVector& all = batch->columns();
    const RowKeys keys({all.begin(), all.begin() + key_count});
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      keys.Get(row, key);
      take(key, [&](int number) { return all[key_count + number]->data()->GetValues<std::int64_t>(1)[row]; });
    }
  }
}

}  // namespace

void JoinKeys(const std::vector<Field>& keys, RowSource& deletes, RowSource& rows, const Context& context,
              const std::function<void(std::int64_t file, std::int64_t position)>& on_deleted) {
  const auto count = static_cast<int>(keys.size());
  std::vector<int> key_columns(count);
  std::ranges::iota(key_columns, 0);
  const auto with_numbers = [&](std::size_t numbers) {
    std::vector<Field> fields = keys;
    fields.resize(keys.size() + numbers, {"", {TypeKind::kBigInt}});
    return fields;
  };
  BucketSpool deleted(with_numbers(1), key_columns, deletes);
  BucketSpool stored(with_numbers(3), key_columns, rows);

  for (std::size_t bucket = 0; bucket < BucketSpool::kBuckets; ++bucket) {
    context.ThrowIfCancelled();
    if (deleted.rows_of(bucket) == 0) continue;
    std::unordered_map<std::string, std::int64_t> newest;
    ForEachKey(deleted, bucket, count, count + 1, [&](const std::string& key, const auto& number) {
      std::int64_t& sequence = newest[key];
      sequence = std::max(sequence, number(0));
    });
    ForEachKey(stored, bucket, count, count + 3, [&](const std::string& key, const auto& number) {
      if (const auto found = newest.find(key); found != newest.end() && found->second > number(0))
        on_deleted(number(1), number(2));
    });
  }
}

}  // namespace lochan::iceberg

#include "table/change/bucket_spool.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "table/scan/one_piece.h"
#include "table/scan/planned_table.h"
#include "table/scan/row_key.h"

namespace lochan {
namespace {

// The rows that are divided at once, and those that a reader gets in one batch.
constexpr std::int64_t kBytesToDistribute = 8 << 20;
constexpr std::int64_t kBytesInBatch = 256 << 10;

std::vector<std::vector<std::int32_t>> RowsByBucket(const arrow::RecordBatch& rows,
                                                    const std::vector<int>& keys) {
  arrow::ArrayVector columns;
  for (const int key : keys) {
    const std::shared_ptr<arrow::Array> values = rows.column(key);
    columns.push_back(arrow::is_integer(values->type_id())
                          ? Unwrap(arrow::compute::Cast(*values, arrow::int64()))
                          : values);
  }
  const RowKeys row_keys(std::move(columns));
  std::vector<std::vector<std::int32_t>> buckets(BucketSpool::kBuckets);
  std::string key;
  for (std::int32_t row = 0; row < rows.num_rows(); ++row) {
    row_keys.Get(row, key);
    buckets[std::hash<std::string>()(key) % buckets.size()].push_back(row);
  }
  return buckets;
}

}  // namespace

// Each bucket is a file of the plan.
class BucketSpool::Plan final : public ScanPlan {
 public:
  Plan(BucketSpool& spool, std::span<const Bucket> buckets) : spool_(spool), buckets_(buckets) {}

  std::size_t file_count() const override { return buckets_.size(); }
  const FileInfo& file(std::size_t /*index*/) const override { return file_; }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override {
    std::int64_t rows = 0;
    for (const Bucket& bucket : buckets_) rows += bucket.rows;
    return rows;
  }

  Opener Project(std::vector<int> columns) const override {
    return [this, columns = std::move(columns)](std::size_t index) {
      return std::make_unique<OnePiece>(
          std::vector<std::int64_t>{0}, [&spool = spool_, &bucket = buckets_[index], columns] {
            return SelectColumns(std::make_unique<Reader>(spool.file_, bucket.slices), columns);
          });
    };
  }

 private:
  class Reader final : public RowSource {
   public:
    Reader(SpillFile& file, std::span<const Slice> slices) : file_(file), slices_(slices) {}

    std::shared_ptr<arrow::RecordBatch> Next() override {
      std::vector<RowRange> ranges;
      for (std::int64_t bytes = 0; !slices_.empty() && bytes < kBytesInBatch; slices_ = slices_.subspan(1)) {
        ranges.push_back(file_.Get(slices_[0].place));
        bytes += slices_[0].bytes;
      }
      return ranges.empty() ? nullptr : Gather(ranges);
    }

   private:
    SpillFile& file_;
    std::span<const Slice> slices_;
  };

  BucketSpool& spool_;
  std::span<const Bucket> buckets_;
  FileInfo file_{"a temporary file"};
};

BucketSpool::BucketSpool(std::vector<Field> fields, const std::vector<int>& keys, RowSource& rows)
    : fields_(std::move(fields)), file_(ToArrowSchema(fields_)) {
  std::vector<RowRange> waiting;
  std::int64_t bytes = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) {
    if (batch->num_rows() == 0) continue;
    waiting.push_back(AllRowsOf(batch));
    bytes += Unwrap(arrow::util::ReferencedBufferSize(*batch));
    if (bytes < kBytesToDistribute) continue;
    Distribute(std::exchange(waiting, {}), keys);
    bytes = 0;
  }
  if (!waiting.empty()) Distribute(waiting, keys);
}

void BucketSpool::Distribute(const std::vector<RowRange>& ranges, const std::vector<int>& keys) {
  const std::shared_ptr<arrow::RecordBatch> rows = Gather(ranges);
  const std::vector<std::vector<std::int32_t>> by_bucket = RowsByBucket(*rows, keys);
  std::vector<std::int32_t> order;
  for (const std::vector<std::int32_t>& some : by_bucket) order.insert(order.end(), some.begin(), some.end());
  const auto indices =
      std::make_shared<arrow::Int32Array>(rows->num_rows(), arrow::Buffer::FromVector(std::move(order)));
  RowRange sorted = AllRowsOf(Unwrap(arrow::compute::Take(rows, indices)).record_batch());

  const std::int64_t row_bytes = arrow::util::TotalBufferSize(*rows) / rows->num_rows() + 1;
  for (std::size_t number = 0; number < kBuckets; ++number, sorted.offset += sorted.rows) {
    sorted.rows = std::ssize(by_bucket[number]);
    if (sorted.rows == 0) continue;
    Bucket& bucket = buckets_[number];
    const std::int64_t bytes = sorted.rows * row_bytes;
    bucket.slices.push_back({file_.Put({&sorted, 1}, bytes), bytes});
    bucket.rows += sorted.rows;
    bucket.bytes += bytes;
  }
}

std::shared_ptr<const Table> BucketSpool::TableOf(TableName name, std::size_t begin, std::size_t end) {
  return std::make_shared<PlannedTable>(TableDefinition{.name = std::move(name), .schema = {fields_}},
                                        [this, begin, end](const ScanFilter& /*filter*/) {
                                          return std::make_unique<Plan>(
                                              *this, std::span(buckets_).subspan(begin, end - begin));
                                        });
}

}  // namespace lochan

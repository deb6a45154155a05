#pragma once

#include "table/table.h"
#include "table/write/spill_file.h"

namespace lochan {

/// Holds rows in a temporary file, divided into buckets by a hash of some columns. Two spools put equal keys
/// into the same bucket, so they can be joined a few buckets at a time. Integers of any width count as equal.
class BucketSpool {
 public:
  static constexpr std::size_t kBuckets = 1024;

  /// Reads all the rows. `keys` are positions in `fields`, of columns that are neither nested nor floating.
  BucketSpool(std::vector<Field> fields, const std::vector<int>& keys, RowSource& rows);

  /// About what a bucket's rows take in memory.
  std::int64_t bytes_of(std::size_t bucket) const { return buckets_[bucket].bytes; }
  std::int64_t rows_of(std::size_t bucket) const { return buckets_[bucket].rows; }

  /// The rows of the buckets from `begin` up to `end`, for a query. The result must not outlive the spool.
  std::shared_ptr<const Table> TableOf(TableName name, std::size_t begin, std::size_t end);

 private:
  class Plan;

  struct Slice {
    ByteRange place;
    std::int64_t bytes = 0;
  };
  struct Bucket {
    std::vector<Slice> slices;
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
  };

  void Distribute(const std::vector<RowRange>& ranges, const std::vector<int>& keys);

  std::vector<Field> fields_;
  SpillFile file_;
  std::vector<Bucket> buckets_{kBuckets};
};

}  // namespace lochan

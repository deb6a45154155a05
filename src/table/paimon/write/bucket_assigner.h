#pragma once

#include <unordered_map>

#include "table/paimon/write/hash_index.h"

namespace lochan::paimon {

/// Finds each row's bucket, and numbers the buckets from 0 as they turn up.
class BucketAssigner {
 public:
  /// Without an `index`, dynamic buckets are all taken for the first.
  explicit BucketAssigner(const PaimonTable& table, HashIndex* index = nullptr)
      : table_(table), index_(index) {}

  std::vector<std::int32_t> Assign(const arrow::RecordBatch& rows);
  std::int32_t NumberOf(const Bucket& bucket);
  const std::vector<Bucket>& buckets() const { return buckets_; }

  /// What a manifest says of how many buckets the partition has.
  std::int32_t TotalBuckets(const std::string& partition);

 private:
  /// The number of the first bucket of each row's partition.
  std::vector<std::int32_t> FirstBuckets(const arrow::RecordBatch& rows);
  std::vector<std::int32_t> DynamicBuckets(const arrow::RecordBatch& rows,
                                           const std::vector<std::int32_t>& firsts) const;

  const PaimonTable& table_;
  HashIndex* index_;
  std::unordered_map<std::string, std::int32_t> firsts_;  ///< By the bytes of the partition keys.
  std::map<Bucket, std::int32_t> numbers_;
  std::vector<Bucket> buckets_;
  std::optional<std::map<std::string, std::int32_t>> postponed_totals_;
};

}  // namespace lochan::paimon

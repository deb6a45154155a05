#pragma once

#include <unordered_map>

#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

/// Finds each row's bucket, and numbers the buckets from 0 as they turn up.
class BucketAssigner {
 public:
  explicit BucketAssigner(const PaimonTable& table) : table_(table) {}

  std::vector<std::int32_t> Assign(const arrow::RecordBatch& rows);
  const std::vector<Bucket>& buckets() const { return buckets_; }

 private:
  const PaimonTable& table_;
  /// By the bytes of the partition keys, then those of the bucket's number.
  std::unordered_map<std::string, std::int32_t> numbers_;
  std::vector<Bucket> buckets_;
};

/// Writes the rows as level-0 files, which no snapshot names yet. If it throws, the caller must delete what
/// `files` has made. `task` is the worker's task number in a shared write.
std::vector<Entry> Stage(const PaimonTable& table, WriteMode::Kind kind, RowSource& rows, DataFiles& files,
                         std::optional<std::int32_t> task = {});

}  // namespace lochan::paimon

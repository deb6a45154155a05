#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>

#include "schema/partition_names.h"

namespace lochan {

/// Numbers partitions from 0, in the order in which their first rows arrive.
class PartitionSplitter {
 public:
  explicit PartitionSplitter(std::vector<int> key_columns);
  ~PartitionSplitter();

  /// Appends each row's partition number to `numbers`.
  void Assign(const arrow::RecordBatch& rows, std::vector<std::uint32_t>& numbers);

  /// By number.
  const std::vector<Partition>& partitions() const { return partitions_; }

 private:
  struct Seen;

  std::uint32_t NumberOf(const arrow::ArrayVector& keys, std::int64_t row);

  std::vector<int> key_columns_;
  /// A cache by the keys' bytes. Several entries can lead to one partition.
  std::unique_ptr<Seen> by_bytes_;
  std::map<Partition, std::uint32_t, PartitionLess> by_value_;
  std::vector<Partition> partitions_;
};

}  // namespace lochan

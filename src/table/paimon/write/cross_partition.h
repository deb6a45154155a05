#pragma once

#include "table/paimon/write/bucket_assigner.h"

namespace lochan::paimon {

/// Rows to write, each with a row kind and the number that a BucketAssigner has for its bucket.
struct PlacedRows {
  std::shared_ptr<arrow::RecordBatch> rows;
  std::vector<std::int8_t> kinds;
  std::vector<std::int32_t> buckets;
};

/// For a table whose key leaves out a partition key. It has no index, so this reads the keys of `files`,
/// whose vectors are those of `snapshot`. If a row's key is in another partition, the merge engine decides,
/// as in Java:
///   deduplicate                  the key moves, and a delete is added in its old partition.
///   partial-update, aggregation  the row goes to the old partition.
///   first-row                    the row is left out.
PlacedRows PlaceAcrossPartitions(const PaimonTable& table, const std::optional<Snapshot>& snapshot,
                                 const Entries& files, const arrow::RecordBatch& rows, std::int8_t kind,
                                 BucketAssigner& assigner);

}  // namespace lochan::paimon

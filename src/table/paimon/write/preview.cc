#include <arrow/record_batch.h>

#include <map>

#include "table/paimon/features.h"
#include "table/paimon/read/merge_reader.h"
#include "table/paimon/write/bucket_assigner.h"
#include "table/paimon/write/modes.h"
#include "table/write/marker_rule.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {

std::vector<PartitionChange> PaimonTable::Preview(const WriteMode& mode, RowSource* rows) const {
  using enum WriteMode::Kind;
  CheckWritable(stored_, name());
  CheckMode(*this, mode);
  WritesKeepMarkers(*this);
  BucketAssigner assigner(*this);
  std::vector<Entry> added;
  const auto count = [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    for (const std::size_t number : assigner.Assign(*batch)) {
      while (number >= added.size()) added.push_back({.bucket = assigner.buckets()[added.size()]});
      ++added[number].rows;
    }
  };
  if (mode.deleted_rows != nullptr) ForEachCheckedBatch(*this, kDelete, *mode.deleted_rows, count);
  if (rows != nullptr) ForEachCheckedBatch(*this, mode.kind, *rows, count);
  std::map<Partition, PartitionChange, PartitionLess> changes;
  for (const Entry& bucket : added) changes[layout_.PartitionOf(bucket.bucket)].rows_added += bucket.rows;
  std::map<Partition, Entries, PartitionLess> replaced;
  for (const Entry* file : mode.kind == kRewrite ? FindRewritten(*this, Pinned(), mode).removed
                                                 : Files(Current(), Replaced(*this, mode, added)))
    replaced[layout_.PartitionOf(file->bucket)].push_back(file);
  for (const auto& [partition, files] : replaced) {
    PartitionChange& change = changes[partition];
    change.files_deleted = std::ssize(files);
    for (const Entry* file : files) change.bytes_deleted += file->size;
    change.rows_deleted = CountLiveRows(files, layout_);
  }
  return InOrder(*this, changes);
}

}  // namespace lochan::paimon

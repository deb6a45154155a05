#pragma once

#include "table/paimon/write/data_files.h"
#include "table/paimon/write/index_edit.h"

namespace lochan::paimon {

/// Gives the new keys of one partition their buckets: each is filled before the next is started.
class BucketFiller {
 public:
  explicit BucketFiller(const Options& options);

  /// Once the partition has all the buckets that it may, `spread` chooses among them.
  std::int32_t Take(std::uint32_t spread);

  std::map<std::int32_t, std::int64_t> keys;  ///< How many each bucket has.

 private:
  std::int64_t keys_of_full_bucket_;
  std::int32_t most_buckets_;
  std::int32_t open_ = 0;
};

/// One write's view of a table's dynamic buckets. A key belongs to the bucket whose index file has its hash.
///
/// The index is never held in memory. The hashes of the rows at hand are, and each index file is compared
/// with them in turn.
class HashIndex {
 public:
  /// A write that `replaces` its partitions starts with no hashes in them.
  HashIndex(const PaimonTable& table, DataFiles& output, bool replaces);

  /// The bucket of each hash. New ones are added to the index. Different partitions can be placed at the same
  /// time.
  std::vector<std::int32_t> Place(const std::string& partition, std::span<const std::int32_t> hashes);

  /// Adds the new hashes to the head's. Throws as FailOutdated() if another writer has put one in another
  /// bucket, or has replaced a partition.
  void ApplyTo(IndexEdit& edit) const;

 private:
  using Files = std::map<Bucket, IndexFile>;

  std::vector<std::int32_t> Read(const IndexFile* file) const;
  IndexFile Store(const Bucket& bucket, std::vector<std::int32_t> hashes) const;
  void Reconcile(const std::string& partition, const Files& head, Files& result) const;

  const PaimonTable& table_;
  DataFiles& output_;
  const bool replaces_;
  Files read_;  ///< As the write found them.
  std::mutex mutex_;
  Files written_;
  std::set<std::string> partitions_;
};

}  // namespace lochan::paimon

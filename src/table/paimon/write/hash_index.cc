#include "table/paimon/write/hash_index.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>

#include "base/errors.h"
#include "options/paimon_options.h"

namespace lochan::paimon {
namespace {

using HashFiles = std::map<Bucket, IndexFile>;

HashFiles HashFilesAmong(const std::vector<IndexFile>& files) {
  HashFiles found;
  for (const IndexFile& file : files) {
    if (file.type == IndexFile::kHashes) found[file.bucket] = file;
  }
  return found;
}

auto InPartition(const HashFiles& files, const std::string& partition) {
  return std::ranges::subrange(files.lower_bound({partition, 0}), files.upper_bound({partition, INT32_MAX}));
}

const IndexFile* FileOfBucket(const HashFiles& files, const Bucket& bucket) {
  const auto found = files.find(bucket);
  return found != files.end() ? &found->second : nullptr;
}

std::vector<std::int32_t> Sorted(std::vector<std::int32_t> hashes) {
  std::ranges::sort(hashes);
  return hashes;
}

// A bucket for each of a fixed set of hashes. They are well mixed already, so their low bits choose the slot.
class HashBuckets {
 public:
  static constexpr std::int32_t kUnplaced = -1;

  explicit HashBuckets(std::span<const std::int32_t> hashes) : slots_(std::bit_ceil(hashes.size() * 2 + 1)) {
    for (const std::int32_t hash : hashes) SlotOf(hash) = {hash, kUnplaced};
  }

  // Null unless the hash is in the set.
  std::int32_t* Find(std::int32_t hash) {
    Slot& slot = SlotOf(hash);
    return slot.bucket != kFree ? &slot.bucket : nullptr;
  }

  void Prefetch(std::int32_t hash) const { __builtin_prefetch(&slots_[StartOf(hash)]); }

 private:
  static constexpr std::int32_t kFree = -2;

  struct Slot {
    std::int32_t hash = 0;
    std::int32_t bucket = kFree;
  };

  std::size_t StartOf(std::int32_t hash) const {
    return static_cast<std::uint32_t>(hash) & (slots_.size() - 1);
  }

  Slot& SlotOf(std::int32_t hash) {
    std::size_t at = StartOf(hash);
    while (slots_[at].bucket != kFree && slots_[at].hash != hash) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  std::vector<Slot> slots_;
};

}  // namespace

std::int32_t BucketFiller::Take(std::uint32_t spread) {
  constexpr std::int32_t kMostBuckets = 32767;  // Java keeps a bucket's number in a short.
  const std::int32_t limit = most_buckets_ > 0 ? most_buckets_ : kMostBuckets;
  while (open_ < limit && keys[open_] >= keys_of_full_bucket_) ++open_;
  if (open_ < limit) {
    ++keys[open_];
    return open_;
  }
  if (most_buckets_ > 0) return static_cast<std::int32_t>(spread % most_buckets_);
  Fail(ErrorCode::kUnsupported, "A partition would need more than {} buckets. Raise '{}'.", kMostBuckets,
       option::kBucketRows.key);
}

BucketFiller::BucketFiller(const Options& options)
    : keys_of_full_bucket_(options.Number(option::kBucketRows)),
      most_buckets_(static_cast<std::int32_t>(options.Number(option::kMaxBuckets))) {}

HashIndex::HashIndex(const PaimonTable& table, DataFiles& output, bool replaces)
    : table_(table), output_(output), replaces_(replaces) {
  if (!replaces) read_ = HashFilesAmong(table.manifests().IndexFiles(table.Current()));
}

// The file is a row of big-endian integers.
std::vector<std::int32_t> HashIndex::Read(const IndexFile* file) const {
  if (file == nullptr) return {};
  const std::string bytes = ReadIndex(table_, *file);
  std::vector<std::int32_t> hashes(bytes.size() / sizeof(std::int32_t));
  if (!hashes.empty()) std::memcpy(hashes.data(), bytes.data(), hashes.size() * sizeof(std::int32_t));
  for (std::int32_t& hash : hashes) hash = std::byteswap(hash);
  return hashes;
}

IndexFile HashIndex::Store(const Bucket& bucket, std::vector<std::int32_t> hashes) const {
  for (std::int32_t& hash : hashes) hash = std::byteswap(hash);
  return StoreIndex(table_.layout(), output_.indexes(),
                    {.bucket = bucket, .type = std::string(IndexFile::kHashes), .count = std::ssize(hashes)},
                    {reinterpret_cast<const char*>(hashes.data()), hashes.size() * sizeof(std::int32_t)});
}

std::vector<std::int32_t> HashIndex::Place(const std::string& partition,
                                           std::span<const std::int32_t> hashes) {
  Files files;
  {
    const std::scoped_lock lock(mutex_);
    partitions_.insert(partition);
    for (const Files* some : {&read_, &written_}) {
      for (const auto& [bucket, file] : InPartition(*some, partition)) files[bucket] = file;
    }
  }

  HashBuckets buckets(hashes);
  BucketFiller filler(table_.options());
  for (const auto& [bucket, file] : files) {
    constexpr std::size_t kAhead = 16;
    table_.context().ThrowIfCancelled();
    const std::vector<std::int32_t> known = Read(&file);
    filler.keys[bucket.number] = std::ssize(known);
    for (std::size_t i = 0; i < known.size(); ++i) {
      if (i + kAhead < known.size()) buckets.Prefetch(known[i + kAhead]);
      if (std::int32_t* found = buckets.Find(known[i])) *found = bucket.number;
    }
  }

  std::vector<std::int32_t> placed;
  placed.reserve(hashes.size());
  std::map<std::int32_t, std::vector<std::int32_t>> added;
  for (const std::int32_t hash : hashes) {
    std::int32_t& bucket = *buckets.Find(hash);
    if (bucket == HashBuckets::kUnplaced) {
      bucket = filler.Take(hash);
      added[bucket].push_back(hash);
    }
    placed.push_back(bucket);
  }

  for (const auto& [number, new_hashes] : added) {
    const Bucket bucket{partition, number};
    std::vector<std::int32_t> all = Read(FileOfBucket(files, bucket));
    all.insert(all.end(), new_hashes.begin(), new_hashes.end());
    IndexFile stored = Store(bucket, std::move(all));
    const std::scoped_lock lock(mutex_);
    written_[bucket] = std::move(stored);
  }
  return placed;
}

void HashIndex::ApplyTo(IndexEdit& edit) const {
  Files result = written_;
  if (replaces_) {
    edit.DropPartitions(partitions_);
  } else {
    const Files head = HashFilesAmong(edit.files());
    for (const std::string& partition : partitions_) Reconcile(partition, head, result);
  }
  edit.PutHashes(result);
}

void HashIndex::Reconcile(const std::string& partition, const Files& head, Files& result) const {
  for (const auto& [bucket, file] : InPartition(read_, partition)) {
    if (!head.contains(bucket)) table_.FailOutdated("replaced a partition of");
  }
  for (const auto& [bucket, file] : InPartition(head, partition)) {
    const IndexFile* before = FileOfBucket(read_, bucket);
    if (before != nullptr && before->name == file.name) continue;
    const std::vector<std::int32_t> theirs = Sorted(Read(&file));
    if (!std::ranges::includes(theirs, Sorted(Read(before)))) table_.FailOutdated("replaced a partition of");

    for (const auto& [own_bucket, own_file] : InPartition(written_, partition)) {
      const std::vector<std::int32_t> own = Sorted(Read(&own_file));
      std::vector<std::int32_t> combined;
      if (own_bucket == bucket) {
        std::ranges::set_union(own, theirs, std::back_inserter(combined));
        result[bucket] = Store(bucket, std::move(combined));
        continue;
      }
      std::ranges::set_intersection(own, theirs, std::back_inserter(combined));
      if (!combined.empty()) table_.FailOutdated("added the same keys to");
    }
  }
}

}  // namespace lochan::paimon

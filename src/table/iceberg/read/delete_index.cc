#include "lochan/delete_index.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

#include "base/errors.h"
#include "table/iceberg/metadata/manifest.h"
#include "table/iceberg/metadata/partition_key.h"

namespace lochan {
namespace {

using DeleteFile = DeleteIndex::DeleteFile;
using Matches = std::vector<std::uint32_t>;

constexpr std::uint32_t kNone = UINT32_MAX;

// Numbers distinct keys from 0, in an open-addressed hash table that makes no allocation per key. The keys
// must outlive the table.
class KeyNumbers {
 public:
  explicit KeyNumbers(std::size_t most) : most_(most) {}

  std::size_t size() const { return keys_.size(); }

  std::uint32_t Find(std::string_view key) const {
    return keys_.empty() ? kNone : slots_[SlotOf(key, Hash(key))].number;
  }

  std::uint32_t Add(std::string_view key) {
    if (slots_.empty()) {
      slots_.resize(std::bit_ceil(4 * most_));
      keys_.reserve(most_);
    }
    const std::size_t hash = Hash(key);
    Slot& slot = slots_[SlotOf(key, hash)];
    if (slot.number == kNone) {
      slot = {static_cast<std::uint32_t>(keys_.size()), static_cast<std::uint32_t>(hash >> 32)};
      keys_.push_back(key);
    }
    return slot.number;
  }

 private:
  struct Slot {
    std::uint32_t number = kNone;
    std::uint32_t tag = 0;
  };

  static std::size_t Hash(std::string_view key) { return std::hash<std::string_view>()(key); }

  std::size_t SlotOf(std::string_view key, std::size_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    while (slots_[at].number != kNone && (slots_[at].tag != hash >> 32 || keys_[slots_[at].number] != key))
      at = (at + 1) & mask;
    return at;
  }

  std::size_t most_;
  std::vector<Slot> slots_;
  std::vector<std::string_view> keys_;
};

// Delete files in numbered buckets, each sorted by sequence number.
class Buckets {
 public:
  void Add(std::uint32_t bucket, std::uint32_t file, std::int64_t sequence) {
    added_.push_back({bucket, file, sequence});
  }

  void Seal(std::size_t buckets) {
    if (added_.empty()) return;
    const auto order = [](const Entry& entry) { return std::pair(entry.bucket, entry.sequence); };
    if (!std::ranges::is_sorted(added_, {}, order)) std::ranges::sort(added_, {}, order);
    starts_.resize(buckets + 1);
    for (const Entry& entry : added_) ++starts_[entry.bucket + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  // Appends the bucket's files from the first whose sequence number is not `too_old`.
  template <typename TooOld>
  void Collect(std::uint32_t bucket, const TooOld& too_old, Matches& matches) const {
    if (bucket == kNone || added_.empty()) return;
    const auto end = added_.begin() + starts_[bucket + 1];
    auto entry =
        std::ranges::partition_point(added_.begin() + starts_[bucket], end, too_old, &Entry::sequence);
    matches.reserve(matches.size() + (end - entry));
    for (; entry != end; ++entry) matches.push_back(entry->file);
  }

 private:
  struct Entry {
    std::uint32_t bucket;
    std::uint32_t file;
    std::int64_t sequence;
  };

  std::vector<Entry> added_;
  std::vector<std::uint32_t> starts_;
};

// One partition's position delete files that have path bounds, as an interval tree laid out in a sorted
// array. A search skips a subtree if all its ranges end before the path, or all its files are too old.
class PathRanges {
 public:
  void Add(std::uint32_t index, const DeleteFile& file) {
    // Paths are UTF-8, so all of them sort below 0xFF.
    const std::string_view high = file.max_path ? std::string_view(*file.max_path) : "\xFF";
    const std::int64_t sequence = file.file.sequence_number;
    nodes_.push_back(
        {file.min_path ? std::string_view(*file.min_path) : "", high, sequence, index, high, sequence});
  }

  void Seal() {
    std::ranges::sort(nodes_, {}, &Node::low);
    Summarize(nodes_);
  }

  void Collect(const DeleteIndex::File& data, Matches& matches) const { Collect(nodes_, data, matches); }

 private:
  struct Node {
    std::string_view low;
    std::string_view high;
    std::int64_t sequence;
    std::uint32_t file;
    std::string_view highest;  // This and `newest` are the maximums over the node's subtree.
    std::int64_t newest;
  };

  static const Node* Summarize(std::span<Node> nodes) {
    if (nodes.empty()) return nullptr;
    Node& root = nodes[nodes.size() / 2];
    for (const Node* child :
         {Summarize(nodes.first(nodes.size() / 2)), Summarize(nodes.subspan(nodes.size() / 2 + 1))}) {
      if (child == nullptr) continue;
      root.highest = std::max(root.highest, child->highest);
      root.newest = std::max(root.newest, child->newest);
    }
    return &root;
  }

  static void Collect(std::span<const Node> nodes, const DeleteIndex::File& data, Matches& matches) {
    while (!nodes.empty()) {
      const std::size_t middle = nodes.size() / 2;
      const Node& root = nodes[middle];
      if (root.newest < data.sequence_number || root.highest < data.path) return;
      Collect(nodes.first(middle), data, matches);
      if (data.path < root.low) return;
      if (root.sequence >= data.sequence_number && data.path <= root.high) matches.push_back(root.file);
      nodes = nodes.subspan(middle + 1);
    }
  }

  std::vector<Node> nodes_;
};

bool NamesOnePath(const DeleteFile& file) { return iceberg::OnlyDataFileOf(file) != nullptr; }

}  // namespace

struct DeleteIndex::Tables {
  Tables(std::span<const DeleteFile> all, std::size_t with_one_path)
      : deletes(all), paths(with_one_path), partitions(all.size() - with_one_path) {
    for (std::uint32_t i = 0; i < all.size(); ++i) Add(i, all[i]);
    by_path.Seal(paths.size());
    by_partition.Seal(partitions.size());
    equality.Seal(partitions.size());
    global.Seal(1);
    for (PathRanges& partition : ranges) partition.Seal();
  }

  void Add(std::uint32_t index, const DeleteFile& file) {
    const std::int64_t sequence = file.file.sequence_number;
    const std::string* path = iceberg::OnlyDataFileOf(file);
    if (file.kind == DeleteFile::Kind::kVector) {
      AddVector(index, path);
    } else if (file.kind == DeleteFile::Kind::kEquality) {
      if (file.unpartitioned) {
        global.Add(0, index, sequence);
      } else {
        equality.Add(PartitionOf(file.file), index, sequence);
      }
    } else if (path != nullptr) {
      by_path.Add(paths.Add(*path), index, sequence);
    } else if (file.min_path || file.max_path) {
      const std::uint32_t partition = PartitionOf(file.file);
      ranges.resize(partitions.size());
      ranges[partition].Add(index, file);
    } else {
      by_partition.Add(PartitionOf(file.file), index, sequence);
    }
  }

  void AddVector(std::uint32_t index, const std::string* path) {
    if (path == nullptr)
      Fail(ErrorCode::kCorrupt, "The deletion vector in {} names no data file.", deletes[index].file.path);
    const std::uint32_t number = paths.Add(*path);
    vectors.resize(paths.size(), kNone);
    if (vectors[number] != kNone)
      Fail(ErrorCode::kCorrupt, "{} has two deletion vectors, and a snapshot may have only one.", *path);
    vectors[number] = index;
  }

  std::uint32_t PartitionOf(const File& file) {
    const std::size_t known = partitions.size();
    const std::uint32_t number = partitions.Add(partition_keys.emplace_back(PartitionKey(file)));
    if (number < known) partition_keys.pop_back();
    return number;
  }

  std::span<const DeleteFile> deletes;
  KeyNumbers paths;
  KeyNumbers partitions;
  std::deque<std::string> partition_keys;
  std::vector<std::uint32_t> vectors;  // By path.
  Buckets by_path;
  Buckets by_partition;
  std::vector<PathRanges> ranges;  // By partition.
  Buckets equality;
  Buckets global;
};

DeleteIndex::DeleteIndex(std::span<const DeleteFile> deletes)
    : tables_(std::make_unique<const Tables>(deletes, std::ranges::count_if(deletes, NamesOnePath))) {}
DeleteIndex::DeleteIndex(DeleteIndex&&) noexcept = default;
DeleteIndex& DeleteIndex::operator=(DeleteIndex&&) noexcept = default;
DeleteIndex::~DeleteIndex() = default;

std::vector<std::uint32_t> DeleteIndex::Find(const File& data) const {
  const Tables& tables = *tables_;
  const std::uint32_t path = tables.paths.Find(data.path);
  const std::uint32_t partition =
      tables.partitions.size() > 0 ? tables.partitions.Find(PartitionKey(data)) : kNone;
  // A commit's position deletes apply to the rows that the same commit adds; its equality deletes do not.
  const auto older = [&](std::int64_t sequence) { return sequence < data.sequence_number; };
  const auto not_newer = [&](std::int64_t sequence) { return sequence <= data.sequence_number; };

  // A deletion vector supersedes the file's position deletes.
  Matches matches;
  if (path < tables.vectors.size() && tables.vectors[path] != kNone) {
    if (older(tables.deletes[tables.vectors[path]].file.sequence_number)) {
      Fail(ErrorCode::kCorrupt, "The deletion vector of {} is older than that file.", data.path);
    }
    matches.push_back(tables.vectors[path]);
  } else {
    tables.by_path.Collect(path, older, matches);
    tables.by_partition.Collect(partition, older, matches);
    if (partition < tables.ranges.size()) tables.ranges[partition].Collect(data, matches);
  }
  tables.equality.Collect(partition, not_newer, matches);
  tables.global.Collect(0, not_newer, matches);
  return matches;
}

}  // namespace lochan

#include "server/iceberg/metadata_cache.h"

namespace lochan::iceberg_server {
namespace {

// Of text. Its parsed form takes several times as much.
constexpr std::size_t kMostCachedBytes = std::size_t{32} << 20;
constexpr std::size_t kBytesOfEmptySlot = 1024;

}  // namespace

MetadataCache::Turn::Turn(MetadataCache& cache, const TableName& name) : cache_(cache) {
  std::unique_lock lock(cache.mutex_);
  const auto [found, is_new] = cache.by_name_.try_emplace(name);
  if (is_new) found->second = cache.slots_.emplace(cache.slots_.begin(), name);
  slot_ = found->second;
  ++slot_->users;
  lock.unlock();
  slot_->turn.lock();
}

MetadataCache::Turn::~Turn() {
  std::list<Slot> evicted;  // Freed after the lock is released.
  const std::scoped_lock lock(cache_.mutex_);
  cache_.bytes_ -= slot_->bytes;
  cache_.bytes_ += slot_->bytes = kBytesOfEmptySlot + slot_->metadata.text.size();
  slot_->turn.unlock();
  --slot_->users;
  cache_.slots_.splice(cache_.slots_.begin(), cache_.slots_, slot_);
  for (auto next = cache_.slots_.end(); cache_.bytes_ > kMostCachedBytes && next != cache_.slots_.begin();) {
    const auto oldest = std::prev(next);
    if (oldest->users > 0) {
      next = oldest;
      continue;
    }
    cache_.bytes_ -= oldest->bytes;
    cache_.by_name_.erase(oldest->name);
    evicted.splice(evicted.end(), cache_.slots_, oldest);
  }
}

StoredMetadata& MetadataCache::Turn::metadata() const { return slot_->metadata; }

}  // namespace lochan::iceberg_server

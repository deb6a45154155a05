#include "server/iceberg/metadata_cache.h"

namespace lochan::iceberg_server {
namespace {

// Of text. Its parsed form takes several times as much.
constexpr std::size_t kMostCachedBytes = std::size_t{32} << 20;
constexpr std::size_t kBytesOfEmptySlot = 1024;

}  // namespace

MetadataCache::Turns::Turns(MetadataCache& cache, const std::set<TableName>& names) : cache_(cache) {
  for (const TableName& name : names) slots_.emplace(name, cache.Take(name));
}

MetadataCache::Turns::~Turns() {
  for (const auto& [name, slot] : slots_) cache_.Release(slot);
}

StoredMetadata& MetadataCache::Turns::MetadataOf(const TableName& name) {
  return slots_.contains(name) ? slots_[name]->metadata : uncached_[name];
}

std::list<MetadataCache::Slot>::iterator MetadataCache::Take(const TableName& name) {
  std::unique_lock lock(mutex_);
  const auto [found, is_new] = by_name_.try_emplace(name);
  if (is_new) found->second = slots_.emplace(slots_.begin(), name);
  const auto slot = found->second;
  ++slot->users;
  lock.unlock();
  slot->turn.lock();
  return slot;
}

void MetadataCache::Release(std::list<Slot>::iterator slot) {
  std::list<Slot> evicted;  // Freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  bytes_ -= slot->bytes;
  slot->bytes = kBytesOfEmptySlot + 2 * slot->name.ToString().size() + slot->metadata.text.size();
  bytes_ += slot->bytes;
  slot->turn.unlock();
  --slot->users;
  slots_.splice(slots_.begin(), slots_, slot);
  for (auto next = slots_.end(); bytes_ > kMostCachedBytes && next != slots_.begin();) {
    const auto oldest = std::prev(next);
    if (oldest->users > 0) {
      next = oldest;
      continue;
    }
    bytes_ -= oldest->bytes;
    by_name_.erase(oldest->name);
    evicted.splice(evicted.end(), slots_, oldest);
  }
}

}  // namespace lochan::iceberg_server

#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

namespace lochan::server {

/// Lets requests for a lock that this server granted wait for its release, so that their clients need not
/// poll. It is only a hint: the catalog's database says who holds a lock. Thread-safe.
class LockQueue {
 public:
  /// Calls `acquire` once the lock seems free, or after a second in any case, and returns its reply.
  template <typename Request>
  auto Acquire(const std::string& name, const Request& acquire) {
    Enter(name);
    try {
      auto reply = acquire();
      if (reply.at("success") != true) Leave(name);
      return reply;
    } catch (const std::exception&) {
      Leave(name);
      throw;
    }
  }

  /// Call when the lock has been released.
  void Leave(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end()) return;
    found->second.taken = false;
    if (found->second.waiting == 0) {
      entries_.erase(found);
    } else {
      found->second.freed.notify_one();
    }
  }

 private:
  struct Entry {
    bool taken = false;
    int waiting = 0;
    std::condition_variable freed;
  };

  void Enter(const std::string& name) {
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[name];
    ++entry.waiting;
    entry.freed.wait_for(lock, std::chrono::seconds(1), [&] { return !entry.taken; });
    --entry.waiting;
    entry.taken = true;
  }

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace lochan::server

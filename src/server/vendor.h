#pragma once

#include <map>
#include <mutex>

#include "base/clock.h"
#include "storage/s3/assume_role.h"

namespace lochan::server {

/// Hands out a table's credentials. Some clients ask before every file, so a set of credentials is reused for
/// the first quarter of its lifetime. Thread-safe.
class Vendor {
 public:
  Vendor(KeyIssuer issue, int seconds) : issue_(std::move(issue)), reuse_seconds_(seconds / 4.0) {}

  /// Calls `on_new_keys` before it hands out any that it did not have at hand.
  TemporaryKeys KeysFor(const std::string& directory, Rights rights,
                        const std::function<void()>& on_new_keys) {
    const std::pair wanted(directory, rights);
    std::unique_lock lock(mutex_);
    if (const auto found = issued_.find(wanted); found != issued_.end() && IsFresh(found->second))
      return found->second.keys;
    lock.unlock();
    const Issued issued{{}, issue_(directory, rights)};
    on_new_keys();
    lock.lock();
    std::erase_if(issued_, [&](const auto& entry) { return !IsFresh(entry.second); });
    issued_.insert_or_assign(wanted, issued);
    return issued.keys;
  }

 private:
  struct Issued {
    Stopwatch age;
    TemporaryKeys keys;
  };

  bool IsFresh(const Issued& issued) const {
    const double seconds_left = static_cast<double>(issued.keys.expires_millis - NowMillis()) / 1000;
    return issued.age.seconds() < reuse_seconds_ && reuse_seconds_ < seconds_left;
  }

  const KeyIssuer issue_;
  const double reuse_seconds_;
  std::mutex mutex_;
  std::map<std::pair<std::string, Rights>, Issued> issued_;
};

}  // namespace lochan::server

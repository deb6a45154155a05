#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/clock.h"
#include "options/options.h"

namespace lochan::rest {

/// Credentials that a catalog gives out, and that are renewed before they lapse. Thread-safe.
class RenewedCredentials {
 public:
  struct Issued {
    Options options;
    std::int64_t expires_millis = 0;
  };

  /// Does not call `fetch` yet.
  explicit RenewedCredentials(std::function<Issued()> fetch) : fetch_(std::move(fetch)) {}

  /// Valid ones; the same object until they change. `refused`, if not null, are those that have just been
  /// rejected. If an early renewal fails, the old ones stay in use and the renewal is retried later.
  std::shared_ptr<const Options> Current(const Options* refused);

 private:
  void Renew();

  const std::function<Issued()> fetch_;
  std::mutex mutex_;
  std::shared_ptr<const Options> options_;
  Stopwatch age_;
  double lifetime_ = 0;
  double renew_after_ = 0;
};

}  // namespace lochan::rest

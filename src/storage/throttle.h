#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace lochan {

/// Lowers the number of requests in flight while a store asks for that, and raises it again as they succeed.
class Throttle {
 public:
  /// Permission for one request to be in flight. The constructor waits until the limit allows another.
  class Permit {
   public:
    explicit Permit(Throttle& throttle) : throttle_(throttle) {
      std::unique_lock lock(throttle_.mutex_);
      throttle_.freed_.wait(lock,
                            [this] { return throttle_.in_flight_ < static_cast<int>(throttle_.limit_); });
      ++throttle_.in_flight_;
      cuts_ = throttle_.cuts_;
    }
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;

    // A throttled request halves the limit, and any other request raises it a little. Requests that were sent
    // together are throttled together, so the limit is not cut again for a request that started before the
    // last cut.
    ~Permit() {
      const std::scoped_lock lock(throttle_.mutex_);
      double& limit = throttle_.limit_;
      if (!throttled_) {
        limit = std::min(kMaxLimit, limit + kGrowth);
      } else if (cuts_ == throttle_.cuts_) {
        limit = std::max(1.0, std::min<double>(limit, throttle_.in_flight_ + 1) / 2);
        ++throttle_.cuts_;
      }
      --throttle_.in_flight_;
      throttle_.freed_.notify_all();
    }

    void MarkThrottled() { throttled_ = true; }

   private:
    Throttle& throttle_;
    std::int64_t cuts_;
    bool throttled_ = false;
  };

 private:
  static constexpr double kMaxLimit = 1024;
  static constexpr double kGrowth = 0.25;  ///< Added per request, so the limit grows by 25% per round trip.

  std::mutex mutex_;
  std::condition_variable freed_;
  double limit_ = kMaxLimit;
  int in_flight_ = 0;
  std::int64_t cuts_ = 0;
};

}  // namespace lochan

#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace lochan {

/// Lowers the number of requests in flight while a store asks for that, and raises it again as they succeed.
class Throttle {
 public:
  /// One request's turn. It waits for room.
  class Turn {
   public:
    explicit Turn(Throttle& throttle) : throttle_(throttle) {
      std::unique_lock lock(throttle_.mutex_);
      throttle_.freed_.wait(lock,
                            [this] { return throttle_.in_flight_ < static_cast<int>(throttle_.limit_); });
      ++throttle_.in_flight_;
      cuts_ = throttle_.cuts_;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    // Requests that were sent together are turned away together, and count as one sign.
    ~Turn() {
      const std::scoped_lock lock(throttle_.mutex_);
      double& limit = throttle_.limit_;
      if (!turned_away_) {
        limit = std::min(kMost, limit + kGrowth);
      } else if (cuts_ == throttle_.cuts_) {
        limit = std::max(1.0, std::min<double>(limit, throttle_.in_flight_ + 1) / 2);
        ++throttle_.cuts_;
      }
      --throttle_.in_flight_;
      throttle_.freed_.notify_all();
    }

    void TurnedAway() { turned_away_ = true; }

   private:
    Throttle& throttle_;
    std::int64_t cuts_;
    bool turned_away_ = false;
  };

 private:
  static constexpr double kMost = 1024;
  static constexpr double kGrowth = 0.25;  ///< For each success, so by a quarter each round trip.

  std::mutex mutex_;
  std::condition_variable freed_;
  double limit_ = kMost;
  int in_flight_ = 0;
  std::int64_t cuts_ = 0;
};

}  // namespace lochan

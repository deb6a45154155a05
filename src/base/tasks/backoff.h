#pragma once

#include <chrono>

#include "base/tasks/context.h"

namespace lochan {

/// How long to pause before trying again. Random jitter lengthens each pause by up to 100%, so that jobs
/// which collided do not retry at the same moment.
struct BackoffPolicy {
  std::chrono::milliseconds shortest;
  std::chrono::milliseconds longest;

  /// The pause after failed attempt number `attempt`, counted from 1. It doubles with each attempt.
  std::chrono::milliseconds AfterAttempt(std::int64_t attempt) const;

  /// The pause before polling again for something that has not changed for `waited`. It is at most an eighth
  /// of `waited`, within `shortest` and `longest`, so that a change is noticed soon after it happens.
  std::chrono::milliseconds AfterWaiting(std::chrono::milliseconds waited) const;
};

/// For a request to a store or a catalog.
inline constexpr BackoffPolicy kRequestBackoff{std::chrono::milliseconds(50), std::chrono::seconds(10)};

/// Counts the attempts at one request, and pauses between them.
class Backoff {
 public:
  Backoff(const Context& context, int max_attempts) : context_(context), max_attempts_(max_attempts) {}

  /// Call after a transient failure. Sleeps and returns true, or returns false if it is time to give up.
  /// After a cancellation it skips the sleep and stops at three attempts, so that clean-up gets a chance but
  /// soon ends.
  bool PauseForRetry();

  /// Restarts the count of attempts. Call it after an attempt that made progress.
  void Reset() { attempts_ = 1; }

  /// How many attempts have been started.
  int attempts() const { return attempts_; }
  bool has_attempts_left() const { return attempts_ < max_attempts_; }

  /// Whether to tell the user of the failure before PauseForRetry(). Retrying can take minutes, but a few
  /// quick failures are routine. So it is told at the fourth, and whenever the attempt `was_slow`.
  bool ShouldWarn(bool was_slow = false) const {
    return has_attempts_left() && !context_.cancelled() && (attempts_ == 4 || was_slow);
  }

 private:
  const Context& context_;
  int max_attempts_;
  int attempts_ = 1;
};

}  // namespace lochan

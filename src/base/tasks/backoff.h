#pragma once

#include <chrono>

#include "base/tasks/context.h"

namespace lochan {

/// How long to pause before trying again. Every pause has a random part of up to as much again, so that jobs
/// which collided fall out of step.
struct BackoffPolicy {
  std::chrono::milliseconds shortest;
  std::chrono::milliseconds longest;

  /// After failed attempt number `attempt`, counted from 1. It doubles each time.
  std::chrono::milliseconds AfterAttempt(std::int64_t attempt) const;

  /// Between two looks at something that has not changed for `waited`. Within the two limits it is up to an
  /// eighth of that, so a change is seen soon after it happens.
  std::chrono::milliseconds AfterWaiting(std::chrono::milliseconds waited) const;
};

/// For a request to a store or a catalog.
inline constexpr BackoffPolicy kRequestBackoff{std::chrono::milliseconds(50), std::chrono::seconds(10)};

/// Counts the attempts at one request, and pauses between them.
class Backoff {
 public:
  Backoff(const Context& context, int max_attempts) : context_(context), max_attempts_(max_attempts) {}

  /// Call after a failure that may pass. Waits and returns true, or returns false if it is time to give up.
  /// Once cancelled it allows only a quick third attempt, so that clean-up gets a chance but soon ends.
  bool Again();

  /// Starts afresh, after an attempt that did a part of the work.
  void Reset() { attempts_ = 1; }

  /// How many attempts have been started.
  int attempts() const { return attempts_; }
  bool has_attempts_left() const { return attempts_ < max_attempts_; }

 private:
  const Context& context_;
  int max_attempts_;
  int attempts_ = 1;
};

}  // namespace lochan

#pragma once

#include <chrono>

#include "base/tasks/context.h"

namespace lochan {

/// Paces the attempts at one request: exponential back-off with jitter.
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

  /// The wait after attempt number `attempt`: between half and all of 100 ms, 200 ms, ... up to 10 s.
  static std::chrono::milliseconds Delay(int attempt);

 private:
  const Context& context_;
  int max_attempts_;
  int attempts_ = 1;
};

}  // namespace lochan

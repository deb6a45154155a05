#pragma once

#include <atomic>

namespace lochan {

/// Asks running work to stop. Request() may be called from any thread and from a signal handler.
///
/// One request stops everything except a commit that is past its point of no return, because finishing that
/// commit avoids losing data. A second request stops such a commit too.
class Cancellation {
 public:
  void Request() noexcept { requests_.fetch_add(1); }
  void Reset() noexcept { requests_.store(0); }
  int requests() const noexcept { return requests_.load(); }

 private:
  std::atomic<int> requests_{0};
};

}  // namespace lochan

#include "base/tasks/backoff.h"

#include <algorithm>

#include "base/random.h"

namespace lochan {
namespace {

using std::chrono::milliseconds;

// The fixed part is capped at half of the longest pause, to leave room for the jitter.
milliseconds WithJitter(const BackoffPolicy& policy, milliseconds wanted) {
  const milliseconds fixed =
      std::clamp(wanted, policy.shortest, std::max(policy.shortest, policy.longest / 2));
  const milliseconds room = std::clamp(policy.longest - fixed, milliseconds(0), fixed);
  return std::min(fixed + milliseconds(RandomBits() % (room.count() + 1)), policy.longest);
}

}  // namespace

milliseconds BackoffPolicy::AfterAttempt(std::int64_t attempt) const {
  milliseconds wanted = shortest;
  for (std::int64_t i = 1; i < std::min<std::int64_t>(attempt, 64) && wanted < longest / 2; ++i) wanted *= 2;
  return WithJitter(*this, wanted);
}

milliseconds BackoffPolicy::AfterWaiting(milliseconds waited) const { return WithJitter(*this, waited / 16); }

bool Backoff::PauseForRetry() {
  if (!has_attempts_left()) return false;
  if (!context_.Sleep(kRequestBackoff.AfterAttempt(attempts_)) && attempts_ >= 3) return false;
  ++attempts_;
  return true;
}

}  // namespace lochan

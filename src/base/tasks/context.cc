#include "base/tasks/context.h"

#include <algorithm>

#include "base/errors.h"

namespace lochan {

void Context::ThrowIfCancelled() const {
  if (cancelled()) Fail(ErrorCode::kCancelled, "The statement was cancelled.");
}

bool Context::Sleep(std::chrono::milliseconds time) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + time;
  while (Clock::now() < end) {
    if (cancelled()) return false;
    std::this_thread::sleep_until(std::min(end, Clock::now() + std::chrono::milliseconds(20)));
  }
  return true;
}

}  // namespace lochan

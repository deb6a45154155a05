#include "storage/retry.h"

#include <algorithm>

#include "base/random.h"

namespace lochan {

std::chrono::milliseconds Backoff::Delay(int attempt) {
  const std::uint64_t ceiling = std::min<std::uint64_t>(10'000, std::uint64_t{50} << std::min(attempt, 10));
  return std::chrono::milliseconds(ceiling / 2 + RandomBits() % (ceiling / 2 + 1));
}

bool Backoff::Again() {
  if (!has_attempts_left()) return false;
  if (!context_.Sleep(Delay(attempts_)) && attempts_ >= 3) return false;
  ++attempts_;
  return true;
}

}  // namespace lochan

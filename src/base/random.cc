#include "base/random.h"

#include <sys/random.h>

#include "base/errors.h"

namespace lochan {

std::uint64_t RandomBits() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof(bits), 0) != sizeof(bits)) {
    Fail(ErrorCode::kIo, "The operating system gave no random numbers, which lochan needs to name files.");
  }
  return bits;
}

std::string RandomUuid() {
  const std::uint64_t high = RandomBits();
  const std::uint64_t low = RandomBits();
  return Format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xFFFF, high & 0xFFF,
                0x8000 | (low >> 50), low & 0xFFFFFFFFFFFF);
}

}  // namespace lochan

#include "format/parquet/run_lengths.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lochan {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kGroup = 8;

void AppendVarint(std::size_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

bool StartsRun(const std::uint32_t* group) {
  std::uint32_t differences = 0;
  for (std::size_t i = 1; i < kGroup; ++i) differences |= group[i] ^ group[0];
  return differences == 0;
}

}  // namespace

void AppendBitPacked(std::span<const std::uint32_t> numbers, int width, std::string& out) {
  const std::size_t start = out.size();
  const std::size_t size = (numbers.size() + kGroup - 1) / kGroup * width;
  // Each step stores a whole word, so there is room for one more.
  out.resize(start + size + sizeof(std::uint64_t));
  char* next = out.data() + start;
  std::uint64_t word = 0;
  int bits = 0;
  for (const std::uint32_t number : numbers) {
    word |= std::uint64_t{number} << bits;
    bits += width;
    std::memcpy(next, &word, sizeof(word));
    next += bits >> 3;
    word >>= bits & ~7;
    bits &= 7;
  }
  out.resize(start + size);
}

// Only the last group may be padded, so a run can start only a multiple of 8 numbers after the previous one.
void AppendRunLengths(std::span<const std::uint32_t> numbers, int width, std::string& out) {
  while (!numbers.empty()) {
    std::size_t packed = 0;
    while (packed + kGroup <= numbers.size() && !StartsRun(&numbers[packed])) packed += kGroup;
    if (packed + kGroup > numbers.size()) packed = numbers.size();
    if (packed > 0) {
      AppendVarint((packed + kGroup - 1) / kGroup << 1 | 1, out);
      AppendBitPacked(numbers.first(packed), width, out);
      numbers = numbers.subspan(packed);
      continue;
    }
    const std::uint32_t repeated = numbers[0];
    const auto run = static_cast<std::size_t>(
        std::ranges::find_if(numbers, [=](std::uint32_t number) { return number != repeated; }) -
        numbers.begin());
    AppendVarint(run << 1, out);
    out.append(reinterpret_cast<const char*>(&repeated), (width + 7) / 8);
    numbers = numbers.subspan(run);
  }
}

}  // namespace lochan

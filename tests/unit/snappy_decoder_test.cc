#include "format/snappy_decoder.h"

#include <gtest/gtest.h>
#include <snappy.h>

#include <random>
#include <string>
#include <vector>

namespace lochan {
namespace {

// Random bytes, and repeats of what came before at any distance.
std::string RandomText(std::mt19937& random) {
  std::string text;
  for (std::size_t pieces = random() % 200; pieces > 0; --pieces) {
    const std::size_t size = 1 + random() % (1U << random() % 10);
    const std::size_t distance = 1 + random() % (1U << random() % 14);
    const bool repeats = distance <= text.size() && random() % 3 != 0;
    for (std::size_t i = 0; i < size; ++i)
      text += repeats ? text[text.size() - distance] : static_cast<char>(random());
  }
  return text;
}

TEST(SnappyDecoder, AgreesWithTheLibraryOnWholeAndDamagedBlocks) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    const std::string text = RandomText(random);
    std::string block;
    snappy::Compress(text.data(), text.size(), &block);
    constexpr std::size_t kLongestSize = 3;
    if (block.size() > kLongestSize && round % 4 == 1) block.resize(block.size() - 1 - random() % 3);
    if (block.size() > kLongestSize && round % 4 > 1)
      block[kLongestSize + random() % (block.size() - kLongestSize)] = static_cast<char>(random());

    std::string expected;
    const bool is_valid = snappy::Uncompress(block.data(), block.size(), &expected);
    const std::vector<char> exact(block.begin(), block.end());
    std::vector<char> out(text.size());
    ASSERT_EQ(DecodeSnappy({exact.data(), exact.size()}, out), is_valid) << round;
    if (!is_valid) continue;
    ASSERT_EQ(std::string(out.begin(), out.end()), expected) << round;
    ++accepted;
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_LT(accepted, 3000);
}

}  // namespace
}  // namespace lochan

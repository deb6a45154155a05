#include "format/snappy_decoder.h"

#include <cstdint>
#include <cstring>

namespace lochan {
namespace {

// Short pieces are copied in steps of this size, past their end, while both buffers have room for that.
constexpr std::size_t kStep = 16;
constexpr std::size_t kLongestCopy = 64;

// A block is its decoded size, and then elements. Each starts with a tag, whose two low bits say whether it
// holds bytes (a literal) or repeats earlier output (a copy), and how wide a copy's distance is.
class SnappyDecoder {
 public:
  SnappyDecoder(std::string_view block, std::span<char> out)
      : in_(reinterpret_cast<const std::uint8_t*>(block.data())),
        in_end_(in_ + block.size()),
        begin_(out.data()),
        out_(out.data()),
        out_end_(out_ + out.size()) {}

  bool Run() {
    while (input_left() > 0 && *in_ >= 0x80) ++in_;
    if (input_left() == 0) return false;
    for (++in_; input_left() > 0;) {
      const std::size_t tag = *in_++;
      if (!((tag & 3) == 0 ? Literal(tag >> 2) : Copy(tag))) return false;
    }
    return room() == 0;
  }

 private:
  std::size_t input_left() const { return in_end_ - in_; }
  std::size_t room() const { return out_end_ - out_; }

  // Reads a little-endian number of 1 to 4 bytes.
  bool Take(std::size_t bytes, std::size_t& number) {
    std::uint32_t word = 0;
    if (input_left() >= sizeof(word)) {
      std::memcpy(&word, in_, sizeof(word));
    } else if (input_left() >= bytes) {
      for (std::size_t i = 0; i < bytes; ++i) word |= std::uint32_t{in_[i]} << 8 * i;
    } else {
      return false;
    }
    number = word & ((std::uint64_t{1} << 8 * bytes) - 1);
    in_ += bytes;
    return true;
  }

  bool Literal(std::size_t size_less_one) {
    if (size_less_one < kStep && input_left() >= kStep && room() >= kStep) {
      std::memcpy(out_, in_, kStep);
    } else {
      if (size_less_one >= 60 && !Take(size_less_one - 59, size_less_one)) return false;
      if (size_less_one >= input_left() || size_less_one >= room()) return false;
      std::memcpy(out_, in_, size_less_one + 1);
    }
    in_ += size_less_one + 1;
    out_ += size_less_one + 1;
    return true;
  }

  bool Copy(std::size_t tag) {
    // The two short forms alternate at random in text, so they are told apart by arithmetic and not by a
    // branch.
    const std::size_t form = tag & 3;
    const std::size_t if_shortest = -(form >> 1 ^ 1);
    const std::size_t size = 1 + (tag >> 2) + ((3 - (tag >> 2 & ~std::size_t{7})) & if_shortest);
    std::size_t distance = 0;
    if (!Take(form + (form & form >> 1), distance)) return false;
    distance |= tag >> 5 << 8 & if_shortest;
    if (distance - 1 >= static_cast<std::size_t>(out_ - begin_) || size > room()) return false;

    const char* from = out_ - distance;
    if (size <= kStep && distance >= size && room() >= kStep) {
      std::memmove(out_, from, kStep);
    } else if (distance >= kStep && room() >= kLongestCopy) {
      std::memcpy(out_, from, kStep);
      for (std::size_t done = kStep; done < size; done += kStep) std::memcpy(out_ + done, from + done, kStep);
    } else if (distance >= 4 && room() >= kLongestCopy) {
      for (std::size_t done = 0; done < size; done += 4) std::memcpy(out_ + done, from + done, 4);
    } else {
      for (std::size_t i = 0; i < size; ++i) out_[i] = from[i];
    }
    out_ += size;
    return true;
  }

  const std::uint8_t* in_;
  const std::uint8_t* const in_end_;
  const char* const begin_;
  char* out_;
  char* const out_end_;
};

}  // namespace

bool DecodeSnappy(std::string_view block, std::span<char> out) { return SnappyDecoder(block, out).Run(); }

}  // namespace lochan

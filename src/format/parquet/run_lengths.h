#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace lochan {

/// Appends the numbers with `width` bits each, lowest bit first, padded with zeros to a multiple of 8
/// numbers.
void AppendBitPacked(std::span<const std::uint32_t> numbers, int width, std::string& out);

/// Appends them in Parquet's `RLE` encoding, which mixes such groups with runs of one number.
void AppendRunLengths(std::span<const std::uint32_t> numbers, int width, std::string& out);

}  // namespace lochan

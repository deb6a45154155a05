#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace lochan {

enum class Packing : std::uint8_t { kRawDeflate, kGzip, kZstd, kSnappy };

/// Decompresses untrusted bytes. Memory grows with the actual output, not with a claimed size, and never past
/// `limit`.
std::string Decompress(Packing packing, std::string_view packed, std::size_t limit);

/// The other way, quickly, for kRawDeflate and kGzip.
std::string Deflate(Packing packing, std::string_view bytes);

/// The size that a Snappy block says it decompresses to. Throws kCorrupt if a block so short cannot hold
/// that.
std::size_t SnappySize(std::string_view packed);

/// `out` has the block's SnappySize(). Throws kCorrupt if the block is damaged.
void DecompressSnappyInto(std::string_view packed, std::span<char> out);

/// Throws kCorrupt unless the frames fill `out` exactly.
void DecompressZstdInto(std::string_view packed, std::span<char> out);

/// zlib's CRC-32.
std::uint32_t Crc32(std::string_view bytes);

/// The first four bytes, most significant first.
std::uint32_t BigEndian32(std::string_view bytes);

}  // namespace lochan

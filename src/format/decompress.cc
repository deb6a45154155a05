#include "format/decompress.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/errors.h"
#include "base/text.h"
#include "format/snappy_decoder.h"

namespace lochan {
namespace {

[[noreturn]] void FailDamaged() { Fail(ErrorCode::kCorrupt, "its compressed data is damaged or cut short"); }

[[noreturn]] void FailTooLarge(std::size_t limit) {
  Fail(ErrorCode::kCorrupt, "it unpacks to more than {}", FormatBytes(static_cast<std::int64_t>(limit)));
}

// Calls `step` with a growing buffer until the stream ends. `step` decompresses into the room that it is
// given, and returns the number of bytes it wrote and whether the stream has ended.
template <typename Step>
std::string Drain(std::size_t packed_size, std::size_t limit, const Step& step) {
  std::string out;
  for (std::size_t size = 0;;) {
    if (size >= limit) FailTooLarge(limit);
    out.resize(std::min(limit, std::max({2 * size, 8 * packed_size, std::size_t{4096}})));
    const auto [used, ended] = step(out.data() + size, out.size() - size);
    size += used;
    if (!ended && size < out.size()) FailDamaged();
    if (!ended) continue;
    out.resize(size);
    return out;
  }
}

std::string Inflate(std::string_view packed, int window_bits, std::size_t limit) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
                  .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, inflateEnd);
  return Drain(packed.size(), limit, [&](char* out, std::size_t room) {
    stream.next_out = reinterpret_cast<Bytef*>(out);
    stream.avail_out = static_cast<uInt>(room);
    const int result = inflate(&stream, Z_FINISH);
    if (result != Z_STREAM_END && result != Z_BUF_ERROR && result != Z_OK) FailDamaged();
    return std::pair(room - stream.avail_out, result == Z_STREAM_END);
  });
}

// Making a context takes as long as unpacking a small block, so each thread keeps one.
ZSTD_DCtx* ZstdContext() {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                     ZSTD_freeDCtx);
  return context.get();
}

std::string Unzstd(std::string_view packed, std::size_t limit) {
  ZSTD_DCtx* const stream = ZstdContext();
  ZSTD_DCtx_reset(stream, ZSTD_reset_session_only);
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  return Drain(packed.size(), limit, [&](char* out, std::size_t room) {
    ZSTD_outBuffer output{out, room, 0};
    std::size_t wanted = 0;
    do {
      wanted = ZSTD_decompressStream(stream, &output, &input);
      if (ZSTD_isError(wanted) != 0) FailDamaged();
    } while (input.pos < input.size && output.pos < room);
    return std::pair(output.pos, wanted == 0 && input.pos == input.size);
  });
}

std::string Unsnappy(std::string_view packed, std::size_t limit) {
  if (!snappy::IsValidCompressedBuffer(packed.data(), packed.size())) FailDamaged();
  const std::size_t size = SnappySize(packed);
  if (size > limit) FailTooLarge(limit);
  std::string out(size, '\0');
  DecompressSnappyInto(packed, out);
  return out;
}

}  // namespace

std::string Decompress(Packing packing, std::string_view packed, std::size_t limit) {
  if (packed.size() > limit) FailTooLarge(limit);
  if (packing == Packing::kSnappy) return Unsnappy(packed, limit);
  if (packing == Packing::kZstd) return Unzstd(packed, limit);
  return Inflate(packed, packing == Packing::kGzip ? 16 + MAX_WBITS : -MAX_WBITS, limit);
}

std::size_t SnappySize(std::string_view packed) {
  constexpr std::size_t kMaxRatio = 22;  // At best, three bytes stand for 64.
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(packed.data(), packed.size(), &size) || size > packed.size() * kMaxRatio)
    FailDamaged();
  return size;
}

void DecompressSnappyInto(std::string_view packed, std::span<char> out) {
  if (!DecodeSnappy(packed, out)) FailDamaged();
}

void DecompressZstdInto(std::string_view packed, std::span<char> out) {
  if (ZSTD_decompressDCtx(ZstdContext(), out.data(), out.size(), packed.data(), packed.size()) != out.size())
    FailDamaged();
}

std::string Deflate(Packing packing, std::string_view bytes) {
  constexpr int kGzipHeader = 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED,
                   packing == Packing::kGzip ? MAX_WBITS + kGzipHeader : -MAX_WBITS, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> ending(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw std::bad_alloc();
  packed.resize(stream.total_out);
  return packed;
}

std::uint32_t Crc32(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

std::uint32_t BigEndian32(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const unsigned char byte : bytes.substr(0, 4)) value = value << 8 | byte;
  return value;
}

}  // namespace lochan

#include <arrow/util/crc32.h>
#include <libdeflate.h>

#include <cstddef>
#include <cstdint>

// libparquet calls this function for the checksum of each page that it reads or writes. Arrow's own goes by
// tables, and libdeflate's uses the processor's carry-less multiplication. The loader prefers this definition
// where it searches lochan's library before Arrow's. Elsewhere Arrow's gives the same values, more slowly.
std::uint32_t arrow::internal::crc32(std::uint32_t prev, const void* data, std::size_t length) {
  return length > 0 ? libdeflate_crc32(prev, data, length) : prev;
}

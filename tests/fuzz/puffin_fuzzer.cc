#include "base/errors.h"
#include "format/decompress.h"
#include "table/scan/deleted_rows.h"

// Any bytes as a deletion vector: as they are, and framed with the right length and checksum to get past
// those checks.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const auto big_endian = [](std::size_t n) {
    return std::string{static_cast<char>(n >> 24), static_cast<char>(n >> 16), static_cast<char>(n >> 8),
                       static_cast<char>(n)};
  };
  const std::string bytes(data, size);
  for (const std::string& blob : {bytes, big_endian(size) + bytes + big_endian(lochan::Crc32(bytes))}) {
    try {
      const lochan::Positions positions =
          size % 2 == 0 ? lochan::ParseDeletionVector(blob) : lochan::ParsePaimonVector(blob);
      auto next = positions.begin();
      next.move_equalorlarger(70000);
      for (int i = 0; i < 100 && next != positions.end(); ++i) ++next;
    } catch (const lochan::Error&) {  // NOLINT(bugprone-empty-catch): bad input should give an Error.
    }
  }
  return 0;
}

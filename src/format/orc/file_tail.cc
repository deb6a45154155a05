#include "format/orc/file_tail.h"

#include <orc/Type.hh>

#include <functional>

#include "base/errors.h"

namespace lochan {
namespace {

// Field numbers and values in orc_proto.proto.
constexpr std::uint64_t kFooterOfTail = 2;
constexpr std::uint64_t kTypesOfFooter = 4;
constexpr std::uint64_t kCalendarOfFooter = 11;
constexpr std::uint64_t kKindOfType = 1;
constexpr std::uint64_t kFooterLengthOfPostscript = 1;
constexpr char kJulianGregorian = 1;
constexpr char kProlepticGregorian = 2;

std::uint64_t TakeNumber(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  Fail(ErrorCode::kCorrupt, "its footer is damaged");
}

std::string EncodeNumber(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

// Calls `visit` with the bytes of each value of `field` in a Protocol Buffers message.
void ForEachValue(std::string_view message, std::uint64_t field,
                  const std::function<void(std::string_view)>& visit) {
  while (!message.empty()) {
    // The tag's low three bits are the wire type: 0 is a varint, 1 is eight bytes, 2 has a length prefix, and
    // 5 is four bytes.
    const std::uint64_t tag = TakeNumber(message);
    std::size_t length = tag % 8 == 1 ? 8 : 4;
    if (tag % 8 == 2) length = TakeNumber(message);
    if (std::string_view rest = message; tag % 8 == 0) {
      TakeNumber(rest);
      length = message.size() - rest.size();
    }
    if (length > message.size()) Fail(ErrorCode::kCorrupt, "its footer is damaged");
    if (tag / 8 == field && length > 0) visit(message.substr(0, length));
    message.remove_prefix(length);
  }
}

}  // namespace

std::optional<bool> NamesJulianCalendar(std::string_view tail) {
  std::optional<bool> is_julian;
  ForEachValue(tail, kFooterOfTail, [&](std::string_view footer) {
    ForEachValue(footer, kCalendarOfFooter, [&](std::string_view calendar) {
      if (calendar[0] != 0) is_julian = calendar[0] == kJulianGregorian;
    });
  });
  return is_julian;
}

std::string WithTimestampsAsInstants(std::string tail) {
  ForEachValue(tail, kFooterOfTail, [&](std::string_view footer) {
    ForEachValue(footer, kTypesOfFooter, [&](std::string_view type) {
      ForEachValue(type, kKindOfType, [&](std::string_view kind) {
        if (kind[0] == orc::TIMESTAMP) tail[kind.data() - tail.data()] = orc::TIMESTAMP_INSTANT;
      });
    });
  });
  return tail;
}

std::string WithGregorianCalendar(std::string_view end, bool is_compressed) {
  // A file ends with its footer, its postscript, and one byte that gives the postscript's length. Append the
  // calendar field to the footer, and correct the footer's length in the postscript.
  const std::size_t length = static_cast<unsigned char>(end.back());
  const std::string_view postscript = end.substr(end.size() - 1 - length, length);
  std::string added = {kCalendarOfFooter * 8, kProlepticGregorian};
  // A compressed footer is a run of chunks. This header starts a chunk that is not compressed.
  if (is_compressed) added.insert(0, {static_cast<char>(added.size() * 2 + 1), 0, 0});
  std::string changed(postscript);
  ForEachValue(postscript, kFooterLengthOfPostscript, [&](std::string_view value) {
    std::string_view rest = value;
    changed.replace(value.data() - postscript.data(), value.size(),
                    EncodeNumber(TakeNumber(rest) + added.size()));
  });
  return std::string(end.substr(0, end.size() - 1 - length)) + added + changed +
         static_cast<char>(changed.size());
}

}  // namespace lochan

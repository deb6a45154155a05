#include "format/text/text_input.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/arrow_io.h"

namespace lochan {
namespace {

constexpr std::int64_t kChunk = 1 << 20;
constexpr std::int64_t kRemoteChunk = 8 << 20;

// Windows-1252 is Latin-1, but for these characters from 0x80.
constexpr std::u32string_view kWindows1252 = U"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";

bool IsHigh(char c) { return static_cast<unsigned char>(c) >= 0x80; }

// The first bytes decide, not the name: Java Paimon gives compressed text no codec suffix.
arrow::Compression::type CodecOf(std::string_view path, std::string_view start) {
  if (start.starts_with("\x1F\x8B") || path.ends_with(".deflate")) return arrow::Compression::GZIP;
  if (start.starts_with("\x28\xB5\x2F\xFD")) return arrow::Compression::ZSTD;
  if (start.starts_with("BZh") && (path.ends_with(".bz2") || start.contains("1AY&SY")))
    return arrow::Compression::BZ2;
  if (path.ends_with(".snappy") || path.ends_with(".lz4") || path.ends_with(".lzo") ||
      path.ends_with(".lzo_deflate")) {
    Fail(ErrorCode::kUnsupported,
         "lochan reads text compressed with gzip, bzip2, zstd or deflate, and not with snappy, lz4 or lzo.");
  }
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0")) {
    Fail(ErrorCode::kUnsupported,
         "it is a workbook or a zip archive, not text. Save it as CSV, or unpack it.");
  }
  if (start.starts_with("PAR1\x15"))
    Fail(ErrorCode::kUnsupported, "it is a Parquet file, not text. Read it as Parquet.");
  return arrow::Compression::UNCOMPRESSED;
}

// The length without a character that may go on in the next chunk.
std::size_t WholeCharacters(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    if (static_cast<unsigned char>(bytes[bytes.size() - back]) >= 0xC0) return bytes.size() - back;
  }
  return bytes.size();
}

// Western text has its accents one or two at a time, and never mixes them with real UTF-8.
bool LooksWestern(std::string_view bytes) {
  for (auto run = std::ranges::find_if(bytes, IsHigh); run != bytes.end();) {
    const auto end = std::find_if_not(run, bytes.end(), IsHigh);
    if (end - run >= 4 || (static_cast<unsigned char>(*run) <= 0xC5 && IsUtf8({run, end}))) return false;
    run = std::find_if(end, bytes.end(), IsHigh);
  }
  return true;
}

}  // namespace

TextInput::TextInput(InputFile file, WarningSink warn)
    : path_(file.path()), file_(std::move(file)), warn_(std::move(warn)) {}

void TextInput::Open() {
  const std::int64_t chunk =
      std::clamp<std::int64_t>(file_.size(), 64, IsObjectPath(path_) ? kRemoteChunk : kChunk);
  const auto raw =
      Unwrap(arrow::io::BufferedInputStream::Create(chunk, arrow::default_memory_pool(), AsArrowFile(file_)));
  const arrow::Compression::type codec =
      CodecOf(path_, file_.Read({0, std::min<std::int64_t>(file_.size(), 10)})->ToString());
  stream_ = raw;
  if (codec != arrow::Compression::UNCOMPRESSED) {
    stream_ =
        Unwrap(arrow::io::CompressedInputStream::Make(Unwrap(arrow::util::Codec::Create(codec)).get(), raw));
  }
}

bool TextInput::More() {
  if (!stream_) Open();
  lines_dropped_ += std::count(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(start_), '\n');
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t before = buffer_.size();
  while (!ended_ && buffer_.size() == before) {
    // Doubling keeps the retries on one long record linear.
    const std::int64_t wanted =
        std::max<std::int64_t>(std::min(kChunk, 8 * file_.size() + 64), std::ssize(buffer_));
    const std::shared_ptr<arrow::Buffer> bytes = Unwrap(stream_->Read(wanted));
    ended_ = bytes->size() == 0;
    undecoded_ += std::string_view(*bytes);
    if (encoding_ == Encoding::kUnknown) DetectEncoding();
    Decode(ended_);
  }
  return buffer_.size() > before;
}

void TextInput::DetectEncoding() {
  const std::string_view start = undecoded_;
  const auto zero = [&](std::size_t i) { return start[i] == '\0'; };
  const auto marked = [&](std::string_view mark, Encoding encoding) {
    if (encoding_ != Encoding::kAscii || !start.starts_with(mark)) return;
    encoding_ = encoding;
    undecoded_.erase(0, mark.size());
  };
  encoding_ = Encoding::kAscii;
  if (start.starts_with(std::string_view("\xFF\xFE\0\0", 4)))
    Fail(ErrorCode::kUnsupported, "it is in UTF-32. Save it as UTF-8.");
  marked("\xEF\xBB\xBF", Encoding::kUtf8);
  marked("\xFF\xFE", Encoding::kUtf16Little);
  marked("\xFE\xFF", Encoding::kUtf16Big);
  if (encoding_ == Encoding::kAscii && start.size() >= 6 && zero(0) != zero(1) && zero(0) == zero(2) &&
      zero(0) == zero(4) && zero(1) == zero(3) && zero(1) == zero(5)) {
    encoding_ = zero(0) ? Encoding::kUtf16Big : Encoding::kUtf16Little;
  }
}

void TextInput::Decode(bool last) {
  if (encoding_ == Encoding::kUtf16Little || encoding_ == Encoding::kUtf16Big) return DecodeUtf16(last);
  const std::string_view bytes =
      std::string_view(undecoded_).substr(0, last ? undecoded_.size() : WholeCharacters(undecoded_));
  const bool valid = encoding_ != Encoding::kWindows1252 && IsUtf8(bytes);
  if (encoding_ == Encoding::kAscii && std::ranges::any_of(bytes, IsHigh)) {
    encoding_ = valid || !LooksWestern(bytes) ? Encoding::kUtf8 : Encoding::kWindows1252;
    if (encoding_ == Encoding::kWindows1252 && warn_) {
      warn_(std::format(
          "{} is not UTF-8, and is read as Windows-1252. If its letters come out wrong, save it as UTF-8.",
          path_));
    }
  }
  if (valid) {
    buffer_ += bytes;
  } else if (encoding_ == Encoding::kWindows1252) {
    for (const unsigned char byte : bytes)
      AppendUtf8(buffer_, byte >= 0x80 && byte < 0xA0 ? kWindows1252[byte - 0x80] : byte);
  } else {
    const std::vector<std::string_view> lines = Split(bytes, '\n');
    Fail(ErrorCode::kUnsupported,
         "line {} is not UTF-8, and its encoding cannot be told. Save the file as UTF-8, with iconv for "
         "example.",
         lines_dropped_ + std::ranges::count(buffer_, '\n') +
             (std::ranges::find_if_not(lines, IsUtf8) - lines.begin()) + 1);
  }
  undecoded_.erase(0, bytes.size());
}

void TextInput::DecodeUtf16(bool last) {
  const std::size_t high = encoding_ == Encoding::kUtf16Big ? 0 : 1;
  const auto unit = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(undecoded_[at + high]) << 8 |
           static_cast<unsigned char>(undecoded_[at + 1 - high]);
  };
  std::size_t at = 0;
  bool damaged = false;
  for (; at + 2 <= undecoded_.size() && !damaged; at += 2) {
    char32_t code = unit(at);
    if (code >= 0xD800 && code < 0xE000) {
      if (at + 4 > undecoded_.size()) break;
      at += 2;
      damaged = code >= 0xDC00 || (unit(at) & 0xFC00) != 0xDC00;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    AppendUtf8(buffer_, code);
  }
  undecoded_.erase(0, at);
  if (damaged || (last && !undecoded_.empty()))
    Fail(ErrorCode::kCorrupt, "it starts as UTF-16, but is damaged or cut short");
}

std::optional<std::string_view> TextInput::TakeLine(std::string_view delimiter, std::int64_t line) {
  const std::string_view end = delimiter.empty() ? "\n" : delimiter;
  std::size_t length = text().find(end);
  while (length == std::string_view::npos) {
    if (text().size() > kMaxRecord) FailRecordTooLong(line);
    if (!More()) break;
    length = text().find(end);
  }
  if (text().empty()) return std::nullopt;
  std::string_view found = text().substr(0, length);
  Consume(std::min(text().size(), found.size() + end.size()));
  if (delimiter.empty() && found.ends_with('\r')) found.remove_suffix(1);
  return found;
}

void FailRecordTooLong(std::int64_t line) {
  Fail(ErrorCode::kCorrupt,
       "the record at line {} is longer than {}; a quote may be left open, or the lines may end in another "
       "way",
       line, FormatBytes(TextInput::kMaxRecord));
}

}  // namespace lochan

#include "format/text/text_input.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <cerrno>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/arrow_io.h"
#include "format/text/byte_search.h"
#include "options/option_list.h"
#include "storage/stores.h"

namespace lochan {
namespace {

constexpr std::int64_t kChunk = 256 << 10;  // It stays in the processor's cache while it is parsed.
constexpr std::int64_t kRemoteChunk = 8 << 20;

std::shared_ptr<std::remove_pointer_t<iconv_t>> OpenConverter(const TextEncoding& encoding) {
  // Refuse a name with a slash, which would pass switches to iconv, such as //IGNORE for dropping bad bytes.
  iconv_t converter = iconv_open("UTF-8", encoding.name.contains('/') ? "?" : encoding.name.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be {}. It takes a name that `iconv -l` lists.",
         encoding.option_key, Excerpt(encoding.name));
  }
  return {converter, iconv_close};
}

arrow::Compression::type CodecOfName(std::string_view path) {
  const std::string suffix = Lower(Split(FileNameOf(path), '.').back());
  if (suffix == "gz" || suffix == "gzip" || suffix == "deflate") return arrow::Compression::GZIP;
  if (suffix == "zst" || suffix == "zstd") return arrow::Compression::ZSTD;
  if (suffix == "bz2") return arrow::Compression::BZ2;
  if (suffix == "snappy" || suffix == "lz4" || suffix == "lzo" || suffix == "lzo_deflate") {
    Fail(ErrorCode::kUnsupported,
         "lochan reads text compressed with gzip, bzip2, zstd or deflate, and not with snappy, lz4 or lzo.");
  }
  return arrow::Compression::UNCOMPRESSED;
}

// Detects compression by its magic bytes. A name can mislead: a browser may unpack a download and keep the
// suffix.
arrow::Compression::type CodecOfBytes(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return arrow::Compression::GZIP;
  if (start.starts_with("\x28\xB5\x2F\xFD")) return arrow::Compression::ZSTD;
  if (start.starts_with("BZh") && (start.contains("1AY&SY") || start.contains("\x17rE8P")))
    return arrow::Compression::BZ2;
  return arrow::Compression::UNCOMPRESSED;
}

void RefuseOtherKindsOfFile(std::string_view start) {
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0"))
    Fail(ErrorCode::kUnsupported,
         "it is a workbook or a zip archive, not text. Save it as CSV, or unpack it.");
  if (start.starts_with("PAR1\x15"))
    Fail(ErrorCode::kUnsupported, "it is a Parquet file, not text. Read it as Parquet.");
}

std::int64_t CountLines(std::string_view text) {
  std::int64_t count = 0;
  for (; text.size() >= SixteenBytes::kSize; text.remove_prefix(SixteenBytes::kSize)) {
    for (std::uint32_t ends = SixteenBytes(&text.front()).AnyOf('\n'); ends != 0; ends &= ends - 1) ++count;
  }
  return count + std::ranges::count(text, '\n');
}

std::string StartOf(const InputFile& file) {
  return file.Read({0, std::min<std::int64_t>(file.size(), 10)})->ToString();
}

// The length without a character that may go on in the next chunk.
std::size_t WholeCharacters(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    if (static_cast<unsigned char>(bytes[bytes.size() - back]) >= 0xC0) return bytes.size() - back;
  }
  return bytes.size();
}

}  // namespace

TextEncoding TextEncoding::From(const Options& options, const OptionInfo& option) {
  TextEncoding encoding{options.Text(option), option.key};
  if (!encoding.is_utf8()) OpenConverter(encoding);
  return encoding;
}

bool TextEncoding::is_utf8() const {
  return name.empty() || EqualsIgnoreCase(name, "utf-8") || EqualsIgnoreCase(name, "utf8");
}

TextInput::TextInput(InputFile file, TextEncoding encoding, TextPiece piece)
    : path_(file.path()),
      file_(std::move(file)),
      encoding_(std::move(encoding)),
      piece_(piece),
      bytes_read_(piece.begin),
      started_(piece.begin > 0),
      lines_dropped_(piece.line - 1) {}

// No UTF-8 text starts with a byte from 0xFE up, as the byte order marks of the other encodings do.
bool TextInput::CanSplit(const InputFile& file, const TextEncoding& encoding) {
  const std::string start = StartOf(file);
  RefuseOtherKindsOfFile(start);
  return encoding.is_utf8() && CodecOfBytes(start) == arrow::Compression::UNCOMPRESSED &&
         start.substr(0, 3).find_first_of("\xFE\xFF") == std::string::npos;
}

// The piece's last record goes on past its end.
ByteRange TextInput::FirstRead(const InputFile& file, TextPiece piece) {
  if (!AbilitiesOf(file.path()).is_remote) return {};
  const std::int64_t length = piece.is_whole_file() ? kRemoteChunk : piece.end - piece.begin + kChunk;
  return {piece.begin, std::min(length, file.size() - piece.begin)};
}

bool TextEncoding::is_of_table() const { return option_key != option::kInputEncoding.key; }

void TextInput::Open() {
  const std::int64_t chunk =
      std::clamp<std::int64_t>(file_.size(), 64, AbilitiesOf(path_).is_remote ? kRemoteChunk : kChunk);
  const auto raw =
      Unwrap(arrow::io::BufferedInputStream::Create(chunk, arrow::default_memory_pool(), AsArrowFile(file_)));
  const std::string start = StartOf(file_);
  const arrow::Compression::type codec = encoding_.is_of_table() ? CodecOfName(path_) : CodecOfBytes(start);
  if (!encoding_.is_of_table()) RefuseOtherKindsOfFile(start);
  if (codec == arrow::Compression::UNCOMPRESSED) first_bytes_ = start;
  stream_ = raw;
  if (codec != arrow::Compression::UNCOMPRESSED) {
    stream_ =
        Unwrap(arrow::io::CompressedInputStream::Make(Unwrap(arrow::util::Codec::Create(codec)).get(), raw));
  }
}

// Reads at least as much as is buffered, so that re-parsing one long record takes linear time in all.
std::shared_ptr<arrow::Buffer> TextInput::ReadBytes() {
  const std::int64_t wanted =
      std::max<std::int64_t>(std::min(kChunk, 8 * file_.size() + 64), std::ssize(buffer_));
  if (!piece_.is_whole_file()) return file_.Read({bytes_read_, std::min(wanted, file_.size() - bytes_read_)});
  if (!stream_) Open();
  return Unwrap(stream_->Read(wanted));
}

bool TextInput::More() {
  lines_dropped_ += CountLines(std::string_view(buffer_).substr(0, start_));
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t before = buffer_.size();
  while (!ended_ && buffer_.size() == before) {
    const std::shared_ptr<arrow::Buffer> bytes = ReadBytes();
    bytes_read_ += bytes->size();
    ended_ = bytes->size() == 0;
    if (started_ && undecoded_.empty()) {
      Decode(std::string_view(*bytes));
      continue;
    }
    undecoded_ += std::string_view(*bytes);
    if (!std::exchange(started_, true)) ReadByteOrderMark();
    Decode(std::exchange(undecoded_, {}));
  }
  return buffer_.size() > before;
}

void TextInput::ReadByteOrderMark() {
  using namespace std::string_view_literals;
  for (const auto& [mark, name] : {std::pair(kUtf8Mark, "UTF-8"),
                                   {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                   {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                   {"\xFF\xFE"sv, "UTF-16LE"},
                                   {"\xFE\xFF"sv, "UTF-16BE"}}) {
    if (!undecoded_.starts_with(mark)) continue;
    // A table's option overrides the mark, unless it names a UTF encoding: `utf-16` leaves the byte order
    // open.
    if (encoding_.is_of_table() && !encoding_.name.empty() && !Upper(encoding_.name).starts_with("UTF"))
      break;
    encoding_.name = name;
    undecoded_.erase(0, mark.size());
    break;
  }
  if (const std::string name = Lower(encoding_.name);
      !encoding_.is_of_table() &&
      (name == "utf-16" || name == "utf16" || name == "utf-32" || name == "utf32")) {
    Fail(ErrorCode::kUnsupported, "it has no byte order mark. Set '{}' to '{}le' or '{}be'.",
         encoding_.option_key, name, name);
  }
  if (!encoding_.is_utf8()) converter_ = OpenConverter(encoding_);
}

// Adds the bytes to `buffer_` as UTF-8. A character that their end has cut waits in `undecoded_`.
void TextInput::Decode(std::string_view bytes) {
  std::size_t used = ended_ ? bytes.size() : WholeCharacters(bytes);
  std::string_view rest;  // What stands between the decoded text and the bad line's start.
  bool valid = true;
  if (converter_) {
    constexpr std::size_t kMostGrowth = 12;  // One byte of TSCII is up to four characters.
    const std::size_t before = buffer_.size();
    char* in = const_cast<char*>(bytes.data());
    std::size_t in_left = bytes.size();
    std::size_t out_left = kMostGrowth * in_left;
    buffer_.resize(before + out_left);
    char* out = buffer_.data() + before;
    valid =
        iconv(converter_.get(), &in, &in_left, &out, &out_left) != SIZE_MAX || (errno == EINVAL && !ended_);
    buffer_.resize(buffer_.size() - out_left);
    used = bytes.size() - in_left;
  } else if (IsUtf8(bytes.substr(0, used))) {
    buffer_ += bytes.substr(0, used);
  } else {
    const std::vector<std::string_view> lines = Split(bytes.substr(0, used), '\n');
    rest = bytes.substr(0, std::ranges::find_if_not(lines, IsUtf8)->begin() - bytes.begin());
    valid = false;
  }

  if (!valid) {
    RefuseOtherKindsOfFile(first_bytes_);
    if (CodecOfBytes(first_bytes_) != arrow::Compression::UNCOMPRESSED)
      Fail(ErrorCode::kUnsupported,
           "it is compressed, but a table goes by a file's suffix. End its name in .gz, .bz2 or .zst.");
    Fail(ErrorCode::kUnsupported,
         "line {} is not {}. Save the file as UTF-8, or set '{}' to its encoding, such as 'windows-1252'.",
         lines_dropped_ + std::ranges::count(buffer_, '\n') + std::ranges::count(rest, '\n') + 1,
         converter_ ? encoding_.name : "UTF-8", encoding_.option_key);
  }
  undecoded_ = bytes.substr(used);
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

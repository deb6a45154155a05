#pragma once

#include <arrow/io/type_fwd.h>

#include <iconv.h>
#include <functional>
#include <string>

#include "options/options.h"
#include "storage/input_file.h"

namespace lochan {

using WarningSink = std::function<void(const std::string&)>;

inline constexpr std::string_view kUtf8Mark = "\uFEFF";

/// How a text file's bytes are read.
struct TextEncoding {
  /// Refuses a name that iconv does not know.
  static TextEncoding From(const Options& options, const OptionInfo& option);
  bool is_utf8() const;
  /// True for a table's file, and false for a file that a query names. Only for the latter do the first bytes
  /// decide the compression and override the encoding option.
  bool is_of_table() const;

  std::string name;             ///< Empty for UTF-8.
  std::string_view option_key;  ///< The option that names it.
};

/// The records of a file that start from the byte `begin` up to the byte `end`.
struct TextPiece {
  std::int64_t begin = 0;
  std::int64_t end = INT64_MAX;
  std::int64_t line = 1;  ///< The number of the line at `begin`.

  bool is_whole_file() const { return begin == 0 && end == INT64_MAX; }
};

/// A file as a stream of UTF-8. It decompresses gzip, bzip2 and zstd, which it recognizes by the suffix for a
/// table's file and by the first bytes for any other. A byte order mark is dropped, and decides the encoding
/// unless a table's option names a non-Unicode encoding.
class TextInput {
 public:
  /// The longest record that any text format takes.
  static constexpr std::size_t kMaxRecord = std::size_t{64} << 20;

  /// Any piece but the whole file needs CanSplit().
  TextInput(InputFile file, TextEncoding encoding, TextPiece piece = {});

  /// Whether a file that a query names is uncompressed UTF-8, and so can be read from any line on.
  static bool CanSplit(const InputFile& file, const TextEncoding& encoding);
  /// What a reader of the piece should prefetch.
  static ByteRange FirstRead(const InputFile& file, TextPiece piece);

  const TextPiece& piece() const { return piece_; }
  /// Where text() starts in a file that can be split.
  std::int64_t position() const { return bytes_read_ - std::ssize(undecoded_) - std::ssize(text()); }
  bool is_past_piece() const { return position() >= piece_.end; }

  const std::string& path() const { return path_; }

  /// What has been read and not consumed.
  std::string_view text() const { return std::string_view(buffer_).substr(start_); }
  void Consume(std::size_t bytes) { start_ += bytes; }

  /// Adds to text(), which makes earlier views of it invalid. False at the end of the file.
  bool More();

  /// Consumes the next line and gives it without its end: `delimiter`, or if that is empty, LF or CRLF.
  /// The view lasts until the next call. `line` is its number, for the message if it is too long.
  std::optional<std::string_view> TakeLine(std::string_view delimiter, std::int64_t line);

 private:
  void Open();
  std::shared_ptr<arrow::Buffer> ReadBytes();
  void ReadByteOrderMark();
  void Decode(std::string_view bytes);

  std::string path_;
  InputFile file_;
  TextEncoding encoding_;
  TextPiece piece_;
  std::int64_t bytes_read_;                                    ///< Including those before the piece.
  std::shared_ptr<arrow::io::InputStream> stream_;             ///< Only for a whole file.
  std::shared_ptr<std::remove_pointer_t<iconv_t>> converter_;  ///< Null for UTF-8.
  std::string first_bytes_;
  bool started_ = false;
  std::string undecoded_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::int64_t lines_dropped_;
  bool ended_ = false;
};

[[noreturn]] void FailRecordTooLong(std::int64_t line);

}  // namespace lochan

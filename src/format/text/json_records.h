#pragma once

#include <vector>

#include "format/text/text_input.h"

namespace lochan {

struct JsonNode {
  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  std::string_view key;   ///< In an object.
  std::string_view text;  ///< A string's value; a number or boolean as written, so that no digit is lost.
  std::vector<JsonNode> children;

  bool is_nested() const { return kind == Kind::kArray || kind == Kind::kObject; }
  /// The member with this key, or null. An exact match wins over one in another letter case.
  const JsonNode* Find(std::string_view name) const;
  std::string ToJson() const;
};

/// Splits text into JSON objects: one to a line, spread over lines, or in one array.
class JsonRecords {
 public:
  /// `line_delimiter` is empty for LF and CRLF.
  JsonRecords(TextInput input, std::string line_delimiter);
  JsonRecords(JsonRecords&&) noexcept;
  ~JsonRecords();

  /// Moves to the next record, or returns false at the end. Either way, views of the previous record become
  /// invalid.
  bool Next();

  /// Whether the file has one record on each line. A piece from its middle is taken to.
  bool is_by_lines();
  /// What has been read of the lines after this record, if the file is by lines and the piece goes on. A
  /// caller that parses one of them itself passes its length, with its end, to SkipLine().
  std::string_view buffered_lines() const {
    return framing_ == Framing::kLines && !input_.is_past_piece() ? input_.text() : "";
  }
  void SkipLine(std::size_t length) {
    input_.Consume(length);
    line_ = next_line_++;
  }
  /// The rest of the piece, once Next() has given false.
  TextPiece rest() const { return {input_.position(), input_.piece().end, next_line_}; }

  const JsonNode& record() const { return record_; }
  /// The record's bytes.
  std::size_t size() const { return size_; }
  /// Why the record is malformed, or nothing.
  const std::string& problem() const { return problem_; }
  /// The line where the record starts, from 1.
  std::int64_t line() const { return line_; }

 private:
  enum class Framing : std::uint8_t { kUnknown, kLines, kValues, kArray };
  struct Parser;

  void DetectFraming();
  std::optional<std::string_view> TakeLine();
  std::optional<std::string_view> TakeValue();

  TextInput input_;
  std::string line_delimiter_;
  std::unique_ptr<Parser> parser_;
  Framing framing_;
  bool array_open_ = false;
  JsonNode record_;
  std::string problem_;
  std::size_t size_ = 0;
  std::int64_t line_ = 0;
  std::int64_t next_line_;
};

}  // namespace lochan

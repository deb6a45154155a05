#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "format/text/text_input.h"

namespace lochan {

struct CsvDialect {
  char delimiter = ',';
  char quote = '"';
  /// Inside quotes, this character makes a following quote or escape character literal. A doubled quote
  /// always stands for one literal quote.
  char escape = '\\';
  /// Whether to infer from the file if `escape` is an escape character at all. A backslash is one in files
  /// from Java, but not in Windows paths.
  bool guess_escape = true;
  /// Empty for any of LF, CRLF and CR.
  std::string line_delimiter;
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
};

/// Splits text into CSV records. Line ends inside quotes belong to the field. Excel's `sep=;` line is obeyed.
class CsvRecords {
 public:
  CsvRecords(TextInput input, CsvDialect dialect)
      : input_(std::move(input)), dialect_(std::move(dialect)), next_line_(input_.piece().line) {}

  /// Moves to the next record, or returns false at the end. Either way, views of the previous record become
  /// invalid.
  bool Next();
  /// Moves to the next record if that needs no more input. Views of earlier records stay valid.
  bool NextInBuffer();
  /// The rest of the piece, once Next() has given false.
  TextPiece rest() const { return {input_.position(), input_.piece().end, next_line_}; }

  const std::vector<CsvField>& fields() const { return fields_; }
  /// Why the record is malformed, or nothing.
  const std::string& problem() const { return problem_; }
  /// The line where the record starts, from 1.
  std::int64_t line() const { return line_; }
  std::string_view raw() const { return input_.text().substr(0, length_); }
  bool is_blank() const;

  const CsvDialect& dialect() const { return dialect_; }

  /// Whether a backslash was taken as an escape before the file showed that it has none.
  bool guessed_both_ways() const { return escape_applied_ && escape_ruled_out_; }

  /// Sets how many fields a record should have, which helps to infer whether a backslash escapes.
  void Expect(std::size_t field_count) { expected_fields_ = field_count; }

 private:
  enum class Outcome : std::uint8_t { kDone, kNeedsMore };

  bool TryPlain();
  void CountLines() { next_line_ += std::max<std::int64_t>(1, std::ranges::count(raw(), '\n')); }
  void Parse(bool escapes);
  Outcome TryParse(bool escapes);
  std::size_t ParseQuoted(std::string_view text, std::size_t at, bool escapes);
  std::size_t LineEndAt(std::string_view text, std::size_t at) const;
  bool is_well_formed() const {
    return problem_.empty() && (expected_fields_ == 0 || fields_.size() == expected_fields_);
  }

  TextInput input_;
  CsvDialect dialect_;
  std::size_t expected_fields_ = 0;
  std::vector<CsvField> fields_;
  std::deque<std::string> unescaped_;
  std::string problem_;
  std::size_t length_ = 0;
  std::int64_t line_ = 0;
  std::int64_t next_line_;
  bool at_end_ = false;
  bool saw_escape_ = false;
  bool saw_stray_escape_ = false;
  bool escape_ruled_out_ = false;
  bool escape_applied_ = false;
};

}  // namespace lochan

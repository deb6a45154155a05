#include "format/text/csv_records.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "format/text/byte_search.h"

namespace lochan {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

}  // namespace

bool CsvRecords::is_blank() const {
  return fields_.size() == 1 && !fields_[0].quoted && Trim(fields_[0].text).empty();
}

bool CsvRecords::Next() {
  input_.Consume(std::exchange(length_, 0));
  if (input_.is_past_piece() || (input_.text().empty() && !input_.More())) return false;
  line_ = next_line_;
  unescaped_.clear();
  if (TryPlain()) return true;

  const bool escapes = dialect_.escape != dialect_.quote && !escape_ruled_out_;
  Parse(escapes);
  // Real escapes always precede a quote or another escape, and leave the record well formed. If this record
  // breaks either rule, parse it without escapes; if that works, the file has none.
  if (escapes && dialect_.guess_escape && saw_escape_ && (saw_stray_escape_ || !is_well_formed())) {
    Parse(false);
    escape_ruled_out_ = is_well_formed();
    if (!escape_ruled_out_) Parse(true);
  }
  escape_applied_ = escape_applied_ || saw_escape_;

  const std::string_view record = raw();
  CountLines();
  if (line_ == 1 && dialect_.quote != '\0' && record.starts_with("sep=") &&
      record.find_first_of("\r\n") == 5) {
    dialect_.delimiter = record[4];
    return Next();
  }
  return true;
}

bool CsvRecords::NextInBuffer() {
  input_.Consume(std::exchange(length_, 0));
  if (input_.is_past_piece() || input_.text().empty()) return false;
  line_ = next_line_;
  if (TryPlain()) return true;
  if (dialect_.guess_escape || TryParse(dialect_.escape != dialect_.quote) == Outcome::kNeedsMore)
    return false;
  CountLines();
  return true;
}

// Parses a record as TryParse() would, if it is of the usual kind: one line that ends in LF or CRLF, whose
// quotes only enclose whole fields and hide no escapes. It visits only the characters that mean something.
bool CsvRecords::TryPlain() {
  const auto [delimiter, quote, escape] = std::tuple(dialect_.delimiter, dialect_.quote, dialect_.escape);
  if (line_ == 1 || !dialect_.line_delimiter.empty()) return false;
  std::size_t count = 0;
  const char* const start = input_.text().data();
  const char* const end = start + input_.text().size();
  const char* field = start;
  const char* closing_quote = nullptr;
  bool in_quotes = false;
  for (const char* block = start; end - block > SixteenBytes::kSize; block += SixteenBytes::kSize) {
    for (std::uint32_t marks = SixteenBytes(block).AnyOf(delimiter, quote, escape, '\n', '\r'); marks != 0;
         marks &= marks - 1) {
      const char* const at = block + std::countr_zero(marks);
      if (*at == quote) {
        if (in_quotes) {
          closing_quote = at;
        } else if (at != field) {
          return false;
        }
        in_quotes = !in_quotes;
        continue;
      }
      if (*at == delimiter && in_quotes) continue;
      const bool is_crlf = *at == '\r' && at[1] == '\n';
      if (in_quotes || (*at != delimiter && *at != '\n' && !is_crlf)) return false;
      const bool is_quoted = closing_quote != nullptr;
      if (is_quoted && std::exchange(closing_quote, nullptr) != at - 1) return false;
      // The last record's fields are overwritten, which is quicker than appending.
      if (count == fields_.size()) fields_.resize(count + 1);
      fields_[count].text = is_quoted ? std::string_view(field + 1, at - 1) : std::string_view(field, at);
      fields_[count++].quoted = is_quoted;
      field = at + 1;
      if (*at == delimiter) continue;
      length_ = field - start + (is_crlf ? 1 : 0);
      fields_.resize(count);
      problem_.clear();
      ++next_line_;
      return true;
    }
  }
  return false;
}

void CsvRecords::Parse(bool escapes) {
  while (TryParse(escapes) == Outcome::kNeedsMore) {
    if (input_.text().size() > TextInput::kMaxRecord) FailRecordTooLong(line_);
    unescaped_.clear();
    at_end_ = !input_.More();
  }
}

// The length of the line end at `at`; 0 if there is none.
std::size_t CsvRecords::LineEndAt(std::string_view text, std::size_t at) const {
  const std::string_view rest = text.substr(at);
  if (!dialect_.line_delimiter.empty())
    return rest.starts_with(dialect_.line_delimiter) ? dialect_.line_delimiter.size() : 0;
  if (rest.starts_with("\r\n")) return 2;
  return rest.starts_with('\n') || rest.starts_with('\r') ? 1 : 0;
}

// Adds the field that opens at `at`, and gives the position after its closing quote, or kNone.
std::size_t CsvRecords::ParseQuoted(std::string_view text, std::size_t at, bool escapes) {
  std::string* copy = nullptr;
  std::size_t start = at + 1;
  for (std::size_t i = start; i < text.size(); ++i) {
    const bool is_escape = escapes && text[i] == dialect_.escape;
    if (!is_escape && text[i] != dialect_.quote) continue;
    const bool has_next = i + 1 < text.size();
    const bool pair =
        has_next && (text[i + 1] == dialect_.quote || (is_escape && text[i + 1] == dialect_.escape));
    saw_escape_ = saw_escape_ || is_escape;
    if (pair) {
      if (copy == nullptr) copy = &unescaped_.emplace_back();
      copy->append(text.substr(start, i - start));
      start = ++i;
    } else if (is_escape) {
      saw_stray_escape_ = true;
    } else {
      const std::string_view last = text.substr(start, i - start);
      fields_.push_back({copy != nullptr ? copy->append(last) : last, true});
      return i + 1;
    }
  }
  return kNone;
}

CsvRecords::Outcome CsvRecords::TryParse(bool escapes) {
  const std::string_view text = input_.text();
  const char end_a = dialect_.line_delimiter.empty() ? '\n' : dialect_.line_delimiter[0];
  const char end_b = dialect_.line_delimiter.empty() ? '\r' : end_a;
  const auto field_end = [&](std::size_t i) {
    for (; i < text.size(); ++i) {
      if ((text[i] == end_a || text[i] == end_b) && LineEndAt(text, i) > 0) break;
      if (text[i] == dialect_.delimiter) break;
    }
    return i;
  };

  fields_.clear();
  problem_.clear();
  saw_escape_ = saw_stray_escape_ = false;
  // Each round takes one field and the delimiter or line end after it.
  for (std::size_t at = 0;; ++at) {
    std::size_t first = at;
    while (first < text.size() && text[first] == ' ' && dialect_.delimiter != ' ') ++first;
    const bool quoted = first < text.size() && text[first] == dialect_.quote;
    const std::size_t closed = quoted ? ParseQuoted(text, first, escapes) : at;
    if (closed == kNone && !at_end_) return Outcome::kNeedsMore;
    // After a quote that never closes, reading goes on with the next line.
    if (closed == kNone) problem_ = "a quote is never closed";
    const std::size_t start = closed == kNone ? at : closed;
    at = field_end(start);
    if (!quoted || closed == kNone) {
      fields_.push_back({text.substr(start, at - start)});
    } else if (!Trim(text.substr(start, at - start)).empty()) {
      problem_ = Format("{} follows a closing quote", Excerpt(text.substr(start, at - start)));
    }

    const std::size_t line_end = at < text.size() ? LineEndAt(text, at) : 0;
    if (at < text.size() && line_end == 0) continue;
    // A CR at the end of what has been read may be half of a CRLF.
    if (at + line_end >= text.size() && !at_end_) return Outcome::kNeedsMore;
    length_ = at + line_end;
    return Outcome::kDone;
  }
}

}  // namespace lochan

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "base/errors.h"
#include "base/text.h"
#include "format/text/byte_search.h"
#include "input/input_records.h"
#include "options/option_list.h"

namespace lochan {
namespace {

constexpr std::size_t kMostKeys = 10'000;

// Reads the tokens of the usual kind of JSON line, which needs no parser: a flat object with no escapes. Each
// method gives false at anything else, and the line is then left to the parser.
class FlatLine {
 public:
  explicit FlatLine(std::string_view text) : rest_(text) {}

  std::size_t bytes_left() const { return rest_.size(); }

  bool Skip(char c) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool SkipExactly(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool TakeValue(Cell& cell) {
    if (Skip('"')) return TakeString(cell);
    const char* const start = rest_.data();
    auto kind = Cell::Kind::kNumber;
    SkipExactly("-");
    if (SkipDigits()) {
      if (SkipExactly(".") && !SkipDigits()) return false;
    } else if (start == rest_.data() && SkipExactly("null")) {
      kind = Cell::Kind::kNull;
    } else if (start == rest_.data() && (SkipExactly("true") || SkipExactly("false"))) {
      kind = Cell::Kind::kBoolean;
    } else {
      return false;
    }
    const std::size_t length = rest_.data() - start;
    cell = {kind, {start, length}};
    return length < kLongestNumber;
  }

 private:
  static constexpr std::size_t kLongestNumber = 100;  // A longer one may be beyond a double.

  bool SkipDigits() {
    const std::size_t count =
        std::ranges::find_if_not(rest_, [](char c) { return IsDigit(c); }) - rest_.begin();
    rest_.remove_prefix(count);
    return count > 0;
  }

  bool TakeString(Cell& cell) {
    for (std::size_t at = 0; at + SixteenBytes::kSize <= rest_.size(); at += SixteenBytes::kSize) {
      const SixteenBytes bytes(&rest_[at]);
      const std::uint32_t ends = bytes.AnyOf('"', '\\') | bytes.Controls();
      if (ends == 0) continue;
      cell = {Cell::Kind::kString, rest_.substr(0, at + std::countr_zero(ends))};
      rest_.remove_prefix(cell.text().size());
      return SkipExactly("\"");
    }
    return false;
  }

  std::string_view rest_;
};

class JsonInput final : public InputRecords {
 public:
  JsonInput(TextInput input, const std::vector<std::string>& names) : records_(std::move(input), "") {
    for (const std::string& name : names) ColumnOf(name);
  }

  // A parsed record lasts only until the next is parsed, so it is always the first of its block.
  bool Next(CellBlock& block) override {
    if (!records_.Next()) return false;
    TakeRecord(block);
    while (!block.is_full() && TakeFlatLine(block)) {
    }
    return true;
  }

  const std::vector<std::string>& names() const override { return names_; }
  TextPiece rest() const override { return records_.rest(); }

 private:
  void TakeRecord(CellBlock& block) {
    const std::int64_t line = records_.line();
    if (!records_.problem().empty()) Fail(ErrorCode::kCorrupt, "line {}: {}", line, records_.problem());
    members_.assign(names_.size(), nullptr);
    std::size_t position = 0;
    for (const JsonNode& member : records_.record().children) {
      const std::size_t column =
          position < names_.size() && names_[position] == member.key ? position : ColumnOf(member.key);
      if (members_[column] != nullptr)
        Fail(ErrorCode::kCorrupt, "line {} has the key {} twice", line, Excerpt(member.key));
      members_[column] = &member;
      ++position;
    }
    block.Reset(names_.size());
    for (std::size_t i = 0; i < members_.size(); ++i)
      block.next_row()[i] = members_[i] != nullptr ? Cell(*members_[i]) : Cell();
    block.EndRow(line);
  }

  // The line's keys must be known ones, in their order. It may lack some.
  bool TakeFlatLine(CellBlock& block) {
    const std::string_view text = records_.buffered_lines();
    FlatLine line(text);
    if (!line.Skip('{')) return false;
    const CellBlock::Row row = block.next_row();
    std::size_t column = 0;
    do {
      if (!line.Skip('"')) return false;
      while (column < names_.size() && !line.SkipExactly(key_ends_[column])) row[column++] = {};
      Cell cell;
      if (column == names_.size() || !line.TakeValue(cell)) return false;
      row[column++] = cell;
    } while (line.Skip(','));
    if (!line.Skip('}') || !(line.Skip('\n') || line.SkipExactly("\r\n"))) return false;
    while (column < names_.size()) row[column++] = {};
    records_.SkipLine(text.size() - line.bytes_left());
    block.EndRow(records_.line());
    return true;
  }

  std::size_t ColumnOf(std::string_view key) {
    const auto [entry, is_new] = columns_.emplace(Lower(key), names_.size());
    if (is_new) {
      if (names_.size() == kMostKeys)
        Fail(ErrorCode::kUnsupported, "it has more than {} different keys. Use read_json().", kMostKeys);
      names_.emplace_back(key);
      key_ends_.push_back(JsonNode{.kind = JsonNode::Kind::kString, .text = key}.ToJson().substr(1) + ":");
      members_.push_back(nullptr);
    }
    return entry->second;
  }

  JsonRecords records_;
  std::vector<std::string> names_;
  std::vector<std::string> key_ends_;  // Each name as a line has it after the opening quote: `name":`.
  std::unordered_map<std::string, std::size_t> columns_;
  std::vector<const JsonNode*> members_;
};

}  // namespace

InputLayout FindJsonLayout(const InputFile& file, const Options& options) {
  const TextEncoding encoding = TextEncoding::From(options, option::kInputEncoding);
  const auto open = [encoding](InputFile read, TextPiece piece, const std::vector<std::string>& names) {
    return std::make_unique<JsonInput>(TextInput(std::move(read), encoding, piece), names);
  };
  return {
      .open = open,
      .can_split = TextInput::CanSplit(file, encoding) && JsonRecords({file, encoding}, "").is_by_lines()};
}

}  // namespace lochan

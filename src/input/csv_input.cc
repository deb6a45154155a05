#include <algorithm>
#include <ranges>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "input/csv_layout.h"
#include "input/input_records.h"

namespace lochan {
namespace {

class CsvInput final : public InputRecords {
 public:
  CsvInput(InputFile file, TextPiece piece, CsvLayout layout)
      : layout_(std::move(layout)), records_({std::move(file), layout_.encoding, piece}, layout_.dialect) {}

  bool Next(CellBlock& block) override {
    block.Reset(layout_.names.size());
    while (!block.is_full() && (block.lines().empty() ? records_.Next() : records_.NextInBuffer())) {
      if (line() < layout_.first_data_line) continue;
      if (IsEmpty()) {
        if (first_empty_row_ == 0 && records_.fields().size() > 1) first_empty_row_ = line();
        continue;
      }
      if (!RepeatsHeader()) TakeCells(block);
    }
    return !block.lines().empty();
  }

  const std::vector<std::string>& names() const override { return layout_.names; }
  TextPiece rest() const override { return records_.rest(); }
  std::int64_t first_empty_row() const override { return first_empty_row_; }

 private:
  std::int64_t line() const { return records_.line(); }
  static bool IsBlank(const CsvField& field) { return Trim(field.text).empty(); }

  // Spreadsheets save an empty row as delimiters alone. Old DOS tools end a file with Ctrl-Z.
  // In a file of one column, pandas writes null as "".
  bool IsEmpty() const {
    const CsvField& first = records_.fields()[0];
    if ((!first.text.empty() && first.text[0] > ' ') || (layout_.names.size() == 1 && first.quoted))
      return false;
    return std::ranges::all_of(records_.fields(), IsBlank) || Trim(records_.raw()) == "\x1A";
  }

  // Files that were joined with cat repeat their header, perhaps after a byte order mark. Quotes that follow
  // the mark have not been taken off.
  bool RepeatsHeader() const {
    const std::vector<CsvField>& fields = records_.fields();
    std::string_view first = fields[0].text;
    const bool has_mark = first.starts_with(kUtf8Mark);
    if (has_mark) first.remove_prefix(kUtf8Mark.size());
    if (has_mark && first.size() > 1 && first.starts_with('"') && first.ends_with('"'))
      first = first.substr(1, first.size() - 2);
    return (layout_.names.size() > 1 || has_mark) && first == layout_.names[0] &&
           std::ranges::equal(fields | std::views::drop(1), layout_.names | std::views::drop(1), {},
                              &CsvField::text);
  }

  void TakeCells(CellBlock& block) const {
    const std::size_t width = layout_.names.size();
    const std::vector<CsvField>& fields = records_.fields();
    if (!records_.problem().empty()) throw MalformedQuotes(Format("line {}: {}", line(), records_.problem()));
    // The header and a row may differ in width only by empty trailing fields, as when just one of them ends
    // with a delimiter.
    const std::size_t shared = std::min(fields.size(), width);
    const auto rest = [&](const auto& items) { return items | std::views::drop(shared); };
    if (!std::ranges::all_of(rest(fields), IsBlank) ||
        !std::ranges::all_of(rest(layout_.names), &std::string::empty) ||
        (layout_.first_data_line == 1 && fields.size() < width)) {
      Fail(ErrorCode::kCorrupt, "line {} has {}, but the {} has {} (separated by {})", line(),
           Counted(std::ssize(fields), "field"), layout_.first_data_line > 1 ? "header" : "first line", width,
           Excerpt({&records_.dialect().delimiter, 1}));
    }
    const CellBlock::Row row = block.next_row();
    const bool is_padded = layout_.padded;
    const CsvField* field = fields.data();
    for (std::size_t i = 0; i < shared; ++i, ++field) {
      const std::string_view text = is_padded && !field->quoted ? Trim(field->text) : field->text;
      row[i] = {text.empty() ? Cell::Kind::kNull : Cell::Kind::kString, text};
    }
    for (std::size_t i = shared; i < width; ++i) row[i] = {};
    block.EndRow(line());
  }

  const CsvLayout layout_;
  CsvRecords records_;
  std::int64_t first_empty_row_ = 0;
};

}  // namespace

InputLayout FindCsvLayout(const InputFile& file, const Options& options, const InputHints& hints,
                          const WarningSink& warn) {
  const auto opener = [](const CsvLayout& layout) -> InputLayout::Open {
    return [layout](InputFile read, TextPiece piece, const std::vector<std::string>& /*names*/) {
      return std::make_unique<CsvInput>(std::move(read), piece, layout);
    };
  };
  const CsvLayout layout = CsvLayout::Detect(file, options, hints, warn);
  CsvLayout escaped = layout;
  escaped.dialect.escape = '\\';
  return {opener(layout), layout.names, layout.dialect.delimiter, TextInput::CanSplit(file, layout.encoding),
          layout.dialect.escape != '\\' ? opener(escaped) : nullptr};
}

}  // namespace lochan

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "input/csv_layout.h"
#include "input/input_records.h"
#include "storage/stores.h"

namespace lochan {
namespace {

class CsvInput final : public InputRecords {
 public:
  CsvInput(const InputFile& file, CsvLayout layout, const WarningSink& warn)
      : layout_(std::move(layout)),
        records_({file, layout_.encoding}, layout_.dialect),
        cells_(layout_.names.size()),
        path_(file.path()),
        warn_(warn) {}

  bool Next() override {
    while (records_.Next()) {
      if (records_.line() < layout_.first_data_line) continue;
      if (IsEmpty()) {
        if (warn_ && records_.fields().size() > 1) {
          const WarningSink warn_once = std::exchange(warn_, {});
          warn_once(Format("{} has empty rows, the first at line {}. They are skipped.", path_, line()));
        }
        continue;
      }
      // Files that were joined with cat repeat their header.
      if (layout_.names.size() > 1 &&
          std::ranges::equal(records_.fields(), layout_.names, {}, &CsvField::text))
        continue;
      TakeCells();
      return true;
    }
    return false;
  }

  std::int64_t line() const override { return records_.line(); }
  const std::vector<std::string>& names() const override { return layout_.names; }
  const JsonNode* cell(std::size_t column) const override {
    return cells_[column].text.empty() ? nullptr : &cells_[column];
  }
  char delimiter() const override { return records_.dialect().delimiter; }

 private:
  static bool IsBlank(const CsvField& field) { return Trim(field.text).empty(); }

  // Spreadsheets save an empty row as delimiters alone. Old DOS tools end a file with Ctrl-Z.
  // In a file of one column, pandas writes null as "".
  bool IsEmpty() const {
    if (cells_.size() == 1 && records_.fields()[0].quoted) return false;
    return std::ranges::all_of(records_.fields(), IsBlank) || Trim(records_.raw()) == "\x1A";
  }

  void TakeCells() {
    const std::vector<CsvField>& fields = records_.fields();
    if (!records_.problem().empty()) Fail(ErrorCode::kCorrupt, "line {}: {}", line(), records_.problem());
    // The header and a row may differ in width only by empty trailing fields, as when just one of them ends
    // with a delimiter.
    const std::size_t shared = std::min(fields.size(), cells_.size());
    const auto rest = [&](const auto& items) { return items | std::views::drop(shared); };
    if (!std::ranges::all_of(rest(fields), IsBlank) ||
        !std::ranges::all_of(rest(layout_.names), &std::string::empty) ||
        (layout_.first_data_line == 1 && fields.size() < cells_.size())) {
      Fail(ErrorCode::kCorrupt, "line {} has {}, but the {} has {} (separated by {})", line(),
           Counted(std::ssize(fields), "field"), layout_.first_data_line > 1 ? "header" : "first line",
           cells_.size(), Excerpt({&records_.dialect().delimiter, 1}));
    }
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      cells_[i].kind = JsonNode::Kind::kString;
      if (i >= shared) {
        cells_[i].text = "";
      } else {
        cells_[i].text = layout_.padded && !fields[i].quoted ? Trim(fields[i].text) : fields[i].text;
      }
    }
  }

  CsvLayout layout_;
  CsvRecords records_;
  std::vector<JsonNode> cells_;
  std::string path_;
  WarningSink warn_;
};

}  // namespace

std::unique_ptr<InputRecords> OpenCsvInput(const InputFile& file, const Options& options,
                                           const InputHints& hints, const WarningSink& warn) {
  InputFile sampled = file;
  sampled.Preload(
      {{0, std::min<std::int64_t>(file.size(), AbilitiesOf(file.path()).is_remote ? 8 << 20 : 0)}});
  return std::make_unique<CsvInput>(sampled, CsvLayout::Detect(sampled, options, hints, warn), warn);
}

}  // namespace lochan

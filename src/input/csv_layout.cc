#include "input/csv_layout.h"

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "format/text/cell_values.h"
#include "format/text/line_format.h"
#include "options/option_list.h"

namespace lochan {
namespace {

constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kMostTitleRows = 20;

struct Row {
  std::int64_t line;
  std::vector<std::string> cells;
  bool malformed;

  std::size_t filled() const {
    return std::ranges::count_if(cells, [](const std::string& cell) { return !Trim(cell).empty(); });
  }
};

// Numbers, dates and the like, which a header seldom holds.
bool LooksLikeData(std::string_view text) {
  text = Trim(text);
  const auto is = [&](TypeKind kind, Conventions::DateOrder order) {
    return ParseCell({kind, 6}, text, {0, order}).has_value();
  };
  using enum Conventions::DateOrder;
  return PlainNumber(text, '.') || PlainNumber(text, ',') || is(TypeKind::kTimestampLtz, kDayFirst) ||
         is(TypeKind::kTimestampLtz, kMonthFirst) || is(TypeKind::kTime, kUnknown) ||
         EqualsIgnoreCase(text, "true") || EqualsIgnoreCase(text, "false");
}

// The file's first records, as split by one delimiter.
struct Sample {
  Sample(const InputFile& file, const TextEncoding& encoding, char delimiter) {
    // Files are RFC 4180 unless they prove otherwise: a lone backslash in quotes is far more common than
    // Java's escapes.
    for (const char escape : {'"', '\\'}) {
      CsvRecords records({file, encoding}, {.delimiter = delimiter, .escape = escape, .guess_escape = false});
      std::vector<Row> read;
      while (read.size() < kSampleRows && records.Next()) {
        Row row{records.line(), {}, !records.problem().empty()};
        for (const CsvField& field : records.fields()) row.cells.emplace_back(field.text);
        if (row.filled() > 0) read.push_back(std::move(row));
      }
      const auto malformed = std::ranges::count(read, true, &Row::malformed);
      if (escape == '"' || malformed == 0) {
        rows = std::move(read);
        dialect = records.dialect();
      }
      if (malformed == 0) break;
    }

    // Find the most common width. A few one-cell rows may be a title, so they do not outvote wider rows.
    std::map<std::size_t, std::size_t> counts;
    for (const Row& row : rows) counts[row.cells.size()] += row.malformed ? 0 : 1;
    for (const auto& [cells, count] : counts) {
      if (count >= agreeing || (width == 1 && count >= 2 && counts[1] <= kMostTitleRows))
        std::tie(width, agreeing) = std::pair(cells, count);
    }
  }

  CsvDialect dialect;
  std::vector<Row> rows;
  std::size_t width = 0;     // The usual number of fields,
  std::size_t agreeing = 0;  // and how many rows have it.
};

class Detector {
 public:
  Detector(const InputFile& file, const Options& options, const InputHints& hints, const WarningSink& warn)
      : file_(file), options_(options), hints_(hints), warn_(warn) {}

  CsvLayout Run() const {
    const Sample sample = BestSample();
    if (sample.rows.empty()) Fail(ErrorCode::kCorrupt, "it is empty, without even a header");
    if (sample.rows[0].cells[0].contains('\0')) {
      Fail(ErrorCode::kUnsupported,
           "it has zero bytes, as UTF-16 has. Save it as UTF-8, or set '{}' to its encoding.",
           encoding_.option_key);
    }
    CsvLayout layout = FindLayout(sample);
    layout.encoding = encoding_;
    return layout;
  }

 private:
  CsvLayout FindLayout(const Sample& sample) const {
    const std::size_t start = FindStart(sample);
    const Row& first = sample.rows[start];
    const bool has_header =
        options_.Has(option::kInputHeader) ? options_.Flag(option::kInputHeader) : IsHeader(sample, start);
    // Lines above a header are a title, and are skipped. Lines above data may be malformed data, so they are
    // kept.
    if (start > 0 && !has_header) return Unnamed(sample, sample.rows[0].cells.size());
    if (!has_header) return Unnamed(sample, first.cells.size());
    if (start > 0) Warn(Format("has its header at line {}. The lines above it are skipped.", first.line));
    CsvLayout layout{sample.dialect, first.line + 1};
    for (const std::string& cell : first.cells) layout.names.emplace_back(Trim(cell));
    layout.padded = first.cells.size() > 1 &&
                    std::ranges::all_of(std::span(first.cells).subspan(1),
                                        [](const std::string& cell) { return cell.starts_with(' '); });
    return layout;
  }

  void Warn(const std::string& message) const {
    if (warn_) warn_(file_.path() + " " + message);
  }

  std::size_t CountKnownNames(const Row& row) const {
    return std::ranges::count_if(row.cells, [&](const std::string& cell) {
      const std::string name = LooseName(cell);
      return hints_.by_name.contains(name) || std::ranges::any_of(hints_.star, [&](const Field& field) {
               return LooseName(field.name) == name;
             });
    });
  }

  // Samples the file with each delimiter, and keeps the one that finds the most known column names, and then
  // the one under which most rows have the same number of fields. A comma may be a decimal comma, so a tab or
  // a semicolon wins a tie.
  Sample BestSample() const {
    if (options_.Has(option::kInputDelimiter))
      return {file_, encoding_, CharacterOf(options_, option::kInputDelimiter)};
    std::optional<Sample> best;
    const auto score = [&](const Sample& sample) {
      std::size_t known = 0;
      for (const Row& row : sample.rows) known = std::max(known, CountKnownNames(row));
      return std::tuple(
          known, sample.width > 1, sample.agreeing,
          sample.dialect.delimiter == '\t' || sample.dialect.delimiter == ';' ? SIZE_MAX : sample.width);
    };
    for (const char delimiter : {'\t', ';', ',', '|'}) {
      Sample sample(file_, encoding_, delimiter);
      // With one name over rows that happen to hold a comma, the file has one column.
      const bool stray =
          sample.width > 1 && sample.rows[0].cells.size() == 1 && !IsHeader(sample, FindStart(sample), false);
      if (!stray && (!best || score(sample) > score(*best))) best = std::move(sample);
    }
    return best ? std::move(*best) : Sample(file_, encoding_, ',');
  }

  // The position of the header, or else of the first row of data. A title above it fills few cells, though a
  // spreadsheet pads it to the full width.
  std::size_t FindStart(const Sample& sample) const {
    const std::size_t limit = std::min(sample.rows.size(), kMostTitleRows + 1);
    std::size_t named = 0;
    for (std::size_t i = 1; i < limit; ++i) {
      if (CountKnownNames(sample.rows[i]) > CountKnownNames(sample.rows[named])) named = i;
    }
    if (2 * CountKnownNames(sample.rows[named]) > sample.rows[named].filled()) return named;
    for (std::size_t i = 0; i < limit; ++i) {
      const Row& row = sample.rows[i];
      const bool unnamed_index = row.cells[0].empty() && row.filled() + 1 == row.cells.size();
      const bool full =
          row.filled() > 1 && 2 * row.filled() > sample.width && row.cells.size() + 1 >= sample.width;
      // A title may fill several cells too. It shows by filling fewer than the next row, which is all names
      // and has data below it.
      const auto is_name = [](const std::string& cell) {
        return !Trim(cell).empty() && !LooksLikeData(cell);
      };
      const bool above_header = i + 2 < sample.rows.size() && !unnamed_index &&
                                row.filled() < sample.rows[i + 1].filled() &&
                                std::ranges::all_of(sample.rows[i + 1].cells, is_name) &&
                                std::ranges::any_of(sample.rows[i + 2].cells, LooksLikeData);
      if (above_header) continue;
      if (full || unnamed_index || sample.width == 1) return i;
    }
    return 0;
  }

  bool NamesAColumn(const Row& row) const {
    return std::ranges::any_of(
        row.cells, [this](const std::string& cell) { return hints_.known_names.contains(LooseName(cell)); });
  }

  // Whether each cell is a value of the column that `*` puts it in.
  bool FitsTable(const Row& row) const {
    return std::ranges::equal(row.cells, hints_.star, [](const std::string& cell, const Field& column) {
      return Trim(cell).empty() || ParseCell(column.type, cell, {}).has_value();
    });
  }

  bool IsHeader(const Sample& sample, std::size_t start, bool say_if_unsure = true) const {
    const Row& first = sample.rows[start];
    if (CountKnownNames(first) > 0 && 2 * CountKnownNames(first) >= first.filled()) return true;

    // Otherwise, compare each cell of the row with the cells below it.
    bool name_over_data = false;
    bool has_data = false;
    bool empty_over_data = false;
    for (std::size_t column = 0; column < first.cells.size(); ++column) {
      const std::string_view cell = Trim(first.cells[column]);
      std::size_t data = 0;
      std::size_t text = 0;
      for (const Row& row : std::span(sample.rows).subspan(start + 1)) {
        const std::string_view below = column < row.cells.size() ? Trim(row.cells[column]) : "";
        if (below.empty() || IsNullWord(below)) continue;
        if (LooksLikeData(below)) {
          ++data;
        } else {
          ++text;
        }
      }
      empty_over_data = empty_over_data || (cell.empty() && column > 0 && data > 0);
      has_data = has_data || LooksLikeData(cell);
      name_over_data =
          name_over_data || (!cell.empty() && !IsNullWord(cell) && !LooksLikeData(cell) && data > 4 * text);
    }
    // A row of text whose only numbers are missing (empty, or a word such as NA) is data, not a header.
    const auto is_missing = [](const std::string& cell) { return IsNullWord(Trim(cell)); };
    const bool is_header =
        name_over_data || (!has_data && std::ranges::none_of(first.cells, is_missing) && !empty_over_data);
    if (!is_header || !say_if_unsure) return is_header;

    if (!hints_.known_names.empty() && !NamesAColumn(first) && (!name_over_data || FitsTable(first))) {
      Fail(ErrorCode::kInvalidArgument,
           "Cannot load {}: line {} names none of the table's columns, and could be a header or a row. SET "
           "'{}' = true or false.",
           file_.path(), first.line, option::kInputHeader.key);
    }
    // Names such as 2024 look like data.
    if (has_data) {
      Warn(Format("seems to have a header at line {}. If that is a row, SET '{}' = false.", first.line,
                  option::kInputHeader.key));
    }
    return is_header;
  }

  CsvLayout Unnamed(const Sample& sample, std::size_t width) const {
    if (!options_.Has(option::kInputHeader)) {
      Warn(Format("seems to have no header. If line {} is one, SET '{}' = true.", sample.rows[0].line,
                  option::kInputHeader.key));
    }
    return {sample.dialect, 1, std::vector<std::string>(width)};
  }

  const InputFile& file_;
  const Options& options_;
  const InputHints& hints_;
  const WarningSink& warn_;
  const TextEncoding encoding_ = TextEncoding::From(options_, option::kInputEncoding);
};

}  // namespace

CsvLayout CsvLayout::Detect(const InputFile& file, const Options& options, const InputHints& hints,
                            const WarningSink& warn) {
  return Detector(file, options, hints, warn).Run();
}

}  // namespace lochan

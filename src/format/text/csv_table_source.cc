#include "format/text/csv_table_source.h"

#include <arrow/api.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "options/option_list.h"

namespace lochan {
namespace {

constexpr int kMostTitleRows = 20;

class CsvSource final : public RecordSource {
 public:
  CsvSource(InputFile file, std::shared_ptr<const ReadRequest> wanted, CsvSettings settings)
      : RecordSource(std::move(wanted), file.path(), settings.leniency,
                     "'csv.mode' = 'permissive' or 'dropmalformed'"),
        file_(std::move(file)),
        settings_(std::move(settings)),
        records_({file_, settings_.encoding}, settings_.dialect),
        column_of_field_(request().fields.size()),
        values_(request().fields.size()) {
    std::ranges::iota(column_of_field_, 0);
    for (const Field& field : request().fields) names_.push_back(LooseName(field.name));
  }

 private:
  bool ReadRecord() override {
    if (!started_) {
      started_ = true;
      if (settings_.has_header) ReadHeader();
    }
    if (!records_.Next()) {
      if (records_.guessed_both_ways()) {
        Warn(Format("{} has backslashes that were read as escapes, and later ones that cannot be. Set '{}'.",
                    file_.path(), option::kCsvEscape.key));
      }
      return false;
    }
    // In a table of one column, an empty line is how null is written.
    if (records_.is_blank() && (width_ > 0 ? width_ : Required()) > 1) return true;

    if (width_ == 0) MeasureFirstRow();
    // A line of only delimiters is a row of nulls, but a spreadsheet also saves an empty row that way, so
    // warn.
    if (settings_.has_header && width_ > 1 && Trim(records_.raw()).size() + 1 == width_ &&
        !warned_of_empty_row_) {
      warned_of_empty_row_ = true;
      Warn(Format("{} has rows of delimiters alone, the first at line {}. They are read as rows of nulls.",
                  file_.path(), records_.line()));
    }

    const bool shape_is_valid = CheckShape();
    const bool values_are_valid = ParseValues();
    if (!(shape_is_valid && values_are_valid) && leniency() == Leniency::kDropBadRows) return true;

    for (std::size_t i = 0; i < request().projection.size(); ++i) {
      const int field = request().projection[i];
      const CsvField* cell = request().fields[field].type.is_text() ? CellOf(field) : nullptr;
      if (cell != nullptr) {
        const std::string_view text = padded_ && !cell->quoted ? Trim(cell->text) : cell->text;
        Check(static_cast<arrow::StringBuilder&>(builder(i)).Append(text));
      } else {
        AppendValue(builder(i), values_[field]);
      }
    }
    EndRow(records_.raw().size());
    return true;
  }

  std::size_t Required() const {
    return settings_.required_columns > 0 ? settings_.required_columns : names_.size();
  }

  // For each of the table's columns, the position of its name in the current record, or -1.
  std::vector<int> FindNames() const {
    std::vector<std::string> found;
    for (const CsvField& cell : records_.fields()) found.push_back(LooseName(cell.text));
    std::vector<int> columns;
    for (const std::string& name : names_) {
      const auto match = std::ranges::find(found, name);
      columns.push_back(match != found.end() ? static_cast<int>(match - found.begin()) : -1);
      if (match != found.end()) *match = "\n";  // So that it cannot match a second column.
    }
    return columns;
  }

  bool HasNames(const std::vector<int>& columns) const {
    return std::ranges::all_of(columns | std::views::take(Required()),
                               [](int column) { return column >= 0; });
  }

  // Looks for a header with the table's column names, which may stand below some title rows. If there is one,
  // it decides the order of the columns.
  bool FindHeader(char delimiter) {
    Restart(delimiter);
    for (int row = 0; row < kMostTitleRows && records_.Next(); ++row) {
      std::vector<int> columns = FindNames();
      if (!HasNames(columns)) continue;
      if (row > 0)
        Warn(Format("{} has its header at line {}. The lines above it are skipped.", file_.path(),
                    records_.line()));
      for (int column = 0; column < std::ssize(records_.fields()) && request().on_undeclared; ++column) {
        const std::string_view name = Trim(records_.fields()[column].text);
        if (!name.empty() && !std::ranges::contains(columns, column))
          request().on_undeclared(std::string(name));
      }
      column_of_field_ = std::move(columns);
      SetWidth(records_.fields().size());
      padded_ = width_ > 1 &&
                std::ranges::all_of(records_.fields() | std::views::drop(1), [](const CsvField& cell) {
                  return !cell.quoted && cell.text.starts_with(' ');
                });
      return true;
    }
    return false;
  }

  void Restart(char delimiter) {
    CsvDialect dialect = settings_.dialect;
    dialect.delimiter = delimiter;
    records_ = CsvRecords({file_, settings_.encoding}, dialect);
  }

  // Reads past the header. If no header has the table's names, the first line that is not blank is skipped,
  // and the columns are matched by position.
  void ReadHeader() {
    // Hive's text files go by position, whatever their first line says.
    if (settings_.dialect.quote == '\0') {
      records_.Next();
      return;
    }
    if (FindHeader(settings_.dialect.delimiter)) return;
    for (const char other : {';', '\t', '|'}) {
      if (settings_.guess_delimiter && names_.size() > 1 && FindHeader(other)) return;
    }
    Restart(settings_.dialect.delimiter);
    while (records_.Next() && records_.is_blank()) {
    }
    if (records_.line() > 0 && records_.fields().size() > 1) {
      Warn(Format("The header of {} does not have the table's column names, so its columns go by position.",
                  file_.path()));
    }
  }

  void MeasureFirstRow() {
    SetWidth(std::clamp(records_.fields().size(), Required(), names_.size()));

    if (!settings_.has_header && HasNames(FindNames())) {
      Warn(Format("{} seems to start with a header, which is read as a row. Set '{}' to true.", file_.path(),
                  option::kCsvHeader.key));
    }
  }

  void SetWidth(std::size_t width) {
    width_ = width;
    records_.Expect(width);
  }

  // Whether the record is well formed and has the right number of fields. If not, reports it with likely
  // causes.
  bool CheckShape() {
    const std::vector<CsvField>& cells = records_.fields();
    // Some tools end each row with a delimiter.
    const bool fits = cells.size() == width_ ||
                      (cells.size() == width_ + 1 && width_ >= names_.size() && cells.back().text.empty());
    if (fits && records_.problem().empty()) return true;

    std::string problem = records_.problem();
    if (problem.empty() && cells.size() > std::max(width_, names_.size()) && request().on_undeclared)
      request().on_undeclared(Format("number {}", cells.size()));
    if (problem.empty()) problem = Format("it has {}, not {}", Counted(std::ssize(cells), "field"), width_);
    if (records_.dialect().escape != '\\' &&
        records_.raw().contains(std::string{'\\', records_.dialect().quote}))
      problem += Format("; if a backslash escapes its quotes, set '{}' = '\\'", option::kCsvEscape.key);
    for (const char other : {',', ';', '\t', '|', '\x01'}) {
      if (other == records_.dialect().delimiter || width_ < 2 ||
          std::cmp_not_equal(std::ranges::count(records_.raw(), other) + 1, width_))
        continue;
      problem += Format("; it seems to need '{}' = {}", option::kCsvDelimiter.key, Excerpt({&other, 1}));
    }
    // If the row is too short, blame the first column that it lacks.
    const bool is_short = cells.size() < width_ && width_ <= names_.size() && cells.size() > 1;
    Malformed(records_.line(), is_short ? static_cast<int>(cells.size()) : -1, problem);
    return false;
  }

  // The field's cell in the current record, or null if its value is null. In a column of text or bytes, a
  // quoted null literal is ordinary text.
  const CsvField* CellOf(int field) const {
    const int column = column_of_field_[field];
    if (column < 0 || std::cmp_greater_equal(column, std::min(width_, records_.fields().size())))
      return nullptr;
    const CsvField& cell = records_.fields()[column];
    const DataType& type = request().fields[field].type;
    const bool is_null = type.is_text() || type.is_bytes()
                             ? !cell.quoted && cell.text == settings_.null_literal
                             : Trim(cell.text).empty() || Trim(cell.text) == settings_.null_literal;
    return is_null ? nullptr : &cell;
  }

  bool ParseValues() {
    bool sound = true;
    for (const int field : checked_fields()) {
      const DataType& type = request().fields[field].type;
      const CsvField* cell = type.is_text() ? nullptr : CellOf(field);
      if (cell != nullptr && (type.is_integer() || type.is_floating() || type.kind == TypeKind::kDecimal))
        NoteDecimalMark(Trim(cell->text));
      std::optional<Value> value =
          cell != nullptr ? ParseCell(type, cell->text, settings_.conventions) : Value();
      if (!value) {
        sound = false;
        Malformed(records_.line(), field,
                  ExplainCell(type, cell->text, settings_.conventions) + NullHint(cell->text));
      }
      values_[field] = std::move(value).value_or(Value());
    }
    return sound;
  }

  // Infers the decimal mark if no option sets it. An ambiguous number such as 1.234 is read with a decimal
  // point. If a later number has a decimal comma, that reading may have been wrong, so the file is refused.
  void NoteDecimalMark(std::string_view text) {
    if (settings_.conventions.decimal_mark != 0) return;
    const std::size_t point = text.rfind('.');
    if (!text.contains(',')) {
      if (point != std::string_view::npos && text.size() - point == 4 && ambiguous_line_ == 0 &&
          PlainNumber(text, ','))
        ambiguous_line_ = records_.line();
    } else if (PlainNumber(text, ',') && !PlainNumber(text, '.')) {
      if (ambiguous_line_ > 0) {
        Fail(ErrorCode::kCorrupt,
             "line {} has a decimal comma, so the point in line {} may separate thousands; set '{}'",
             records_.line(), ambiguous_line_, option::kDecimalSeparator.key);
      }
      settings_.conventions.decimal_mark = ',';
    }
  }

  static std::string NullHint(std::string_view text) {
    return IsNullWord(text) ? Format("; if it means null, set '{}' to it", option::kCsvNullLiteral.key) : "";
  }

  InputFile file_;
  CsvSettings settings_;
  CsvRecords records_;
  std::vector<std::string> names_;
  std::vector<int> column_of_field_;
  std::vector<Value> values_;
  std::size_t width_ = 0;
  std::int64_t ambiguous_line_ = 0;
  bool started_ = false;
  bool padded_ = false;  // As in `a, b, c`.
  bool warned_of_empty_row_ = false;
};

}  // namespace

std::unique_ptr<RowSource> ReadCsvRows(InputFile file, std::shared_ptr<const ReadRequest> request,
                                       const CsvSettings& settings) {
  return std::make_unique<CsvSource>(std::move(file), std::move(request), settings);
}

}  // namespace lochan

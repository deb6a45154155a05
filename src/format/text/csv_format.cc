#include <arrow/array.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "format/text/csv_table_source.h"
#include "format/text/line_format.h"
#include "options/option_list.h"

namespace lochan {
namespace {

class CsvFormat final : public LineFormat {
 public:
  explicit CsvFormat(const Options& options) : LineFormat(options, option::kCsvLineDelimiter) {
    const std::string mode = options.Text(option::kCsvMode);
    settings_ = {
        .dialect = {CharacterOf(options, option::kCsvDelimiter), CharacterOf(options, option::kCsvQuote),
                    CharacterOf(options, option::kCsvEscape), !options.Has(option::kCsvEscape),
                    CustomLineDelimiter()},
        .has_header = options.Flag(option::kCsvHeader),
        .null_literal = options.Text(option::kCsvNullLiteral),
        .leniency = mode == "failfast"     ? Leniency::kFail
                    : mode == "permissive" ? Leniency::kNullBadFields
                                           : Leniency::kDropBadRows,
        .conventions = Conventions::From(options),
        .required_columns = options.Has(option::kCsvRequiredColumns)
                                ? static_cast<std::size_t>(options.Number(option::kCsvRequiredColumns))
                                : 0};
    settings_.encoding = encoding();
    settings_.guess_delimiter = !options.Has(option::kCsvDelimiter);
    const CsvDialect& dialect = settings_.dialect;
    special_ = std::string{dialect.delimiter, dialect.quote, '\r', '\n'} + line_delimiter();
    if (dialect.delimiter == dialect.quote || dialect.delimiter == dialect.escape ||
        line_delimiter().contains(dialect.delimiter) || line_delimiter().contains(dialect.quote) ||
        settings_.null_literal.find_first_of(special_) != std::string::npos) {
      Fail(ErrorCode::kInvalidArgument,
           "The CSV delimiters, the quote and the null literal share a character. Give each its own.");
    }
    special_ += dialect.escape;
  }

  std::string_view name() const override { return "csv"; }

  void CheckFields(const std::vector<Field>& fields) const override {
    for (const Field& field : fields) {
      if (field.type.is_nested()) {
        Fail(ErrorCode::kUnsupported, "Column '{}' is {}, which CSV cannot hold. Use json, parquet or orc.",
             field.name, field.type.ToString());
      }
    }
  }

  std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                         const BoundsTest& /*may_match*/) const override {
    return ReadWhole(std::move(file), [this, request](InputFile whole) {
      return ReadCsvRows(std::move(whole), request, settings_);
    });
  }

  std::optional<std::string> Header(const std::vector<Field>& fields) const override {
    if (!settings_.has_header) return std::nullopt;
    std::string header;
    for (const Field& field : fields) {
      if (&field != fields.data()) header += settings_.dialect.delimiter;
      AppendField(field.name, header);
    }
    return header;
  }

  void AppendRow(const std::vector<Column>& columns, std::int64_t row, std::string& out) const override {
    for (const Column& column : columns) {
      if (&column != columns.data()) out += settings_.dialect.delimiter;
      if (column.values.IsNull(row)) {
        out += settings_.null_literal;
        continue;
      }
      std::string text = column.text.Text(column.values, row);
      if (column.text.is_number() && settings_.conventions.decimal_mark == ',')
        std::ranges::replace(text, '.', ',');
      if (text == settings_.null_literal && !column.field.type.is_text() && !column.field.type.is_bytes()) {
        Fail(ErrorCode::kInvalidArgument, "Column '{}' holds {}, which would read back as null. Change '{}'.",
             column.field.name, text, option::kCsvNullLiteral.key);
      }
      AppendField(text, out);
    }
  }

 private:
  // Quotes text that holds a special character. It also quotes text that would otherwise read back as null,
  // as an empty line, as Excel's `sep=` line or as a byte order mark.
  void AppendField(std::string_view text, std::string& out) const {
    if (settings_.dialect.quote == '\0') return AppendUnquoted(text, out);
    if (text.find_first_of(special_) == std::string_view::npos && text != settings_.null_literal &&
        text.find_first_not_of(" \t\v\f") != std::string_view::npos && !text.starts_with("sep=") &&
        !text.starts_with(kUtf8Mark)) {
      out += text;
      return;
    }
    const CsvDialect& dialect = settings_.dialect;
    out += dialect.quote;
    for (const char c : text) {
      if (c == dialect.quote || c == dialect.escape) out += dialect.escape;
      out += c;
    }
    out += dialect.quote;
  }

  // Hive's text files have no quoting.
  void AppendUnquoted(std::string_view text, std::string& out) const {
    const auto is_special = [this](char c) { return c != settings_.dialect.escape && special_.contains(c); };
    if (text == settings_.null_literal || std::ranges::any_of(text, is_special)) {
      Fail(ErrorCode::kInvalidArgument,
           "{} would not read back from text without quoting: it is the null literal, or holds a delimiter "
           "or a line end. Replace that, or use another file format.",
           Excerpt(text));
    }
    out += text;
  }

  CsvSettings settings_;
  std::string special_;
};

}  // namespace

std::shared_ptr<const FileFormat> MakeCsvFormat(const Options& options) {
  return std::make_shared<CsvFormat>(options);
}

}  // namespace lochan

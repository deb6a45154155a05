#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/text/line_format.h"
#include "format/text/record_source.h"
#include "format/text/text_input.h"
#include "options/option_list.h"

namespace lochan {
namespace {

class TextSource final : public RecordSource {
 public:
  TextSource(const InputFile& file, std::shared_ptr<const ReadRequest> wanted, std::string line_delimiter,
             const TextEncoding& encoding)
      : RecordSource(std::move(wanted), file.path(), Leniency::kFail, ""),
        input_(file, encoding),
        delimiter_(std::move(line_delimiter)) {}

 private:
  bool ReadRecord() override {
    const std::optional<std::string_view> line = input_.TakeLine(delimiter_, ++line_);
    if (!line) return false;
    if (!request().projection.empty())
      Check(line->empty() ? builder(0).AppendNull()
                          : static_cast<arrow::StringBuilder&>(builder(0)).Append(*line));
    EndRow(line->size());
    return true;
  }

  TextInput input_;
  std::string delimiter_;
  std::int64_t line_ = 0;
};

class TextFormat final : public LineFormat {
 public:
  explicit TextFormat(const Options& options) : LineFormat(options, option::kTextLineDelimiter) {}

  std::string_view name() const override { return "text"; }

  void CheckFields(const std::vector<Field>& fields) const override {
    if (fields.size() != 1 || !fields[0].type.is_text()) {
      Fail(ErrorCode::kUnsupported,
           "A text table has one STRING column besides its partition keys. For more, use csv.");
    }
  }

  std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                         const BoundsTest& /*may_match*/) const override {
    return ReadWhole(std::move(file), [this, request](const InputFile& whole) {
      return std::make_unique<TextSource>(whole, request, CustomLineDelimiter(), encoding());
    });
  }

  void AppendRow(const std::vector<Column>& columns, std::int64_t row, std::string& out) const override {
    if (columns[0].values.IsNull(row)) return;
    const std::string text = columns[0].text.Text(columns[0].values, row);
    if (text.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "Column '{0}' holds empty text, which a text table would read back as null. Select nullif({0}, "
           "''), or use csv or json.",
           columns[0].field.name);
    }
    const bool breaks = CustomLineDelimiter().empty()
                            ? text.contains('\n') || text.ends_with('\r')
                            : (text + line_delimiter()).find(line_delimiter()) < text.size();
    if (breaks) {
      Fail(ErrorCode::kInvalidArgument,
           "{} holds a line end, so a text table would read it back as other rows. Replace it, or use csv or "
           "json.",
           Excerpt(text));
    }
    out += text;
  }
};

}  // namespace

std::shared_ptr<const FileFormat> MakeTextFormat(const Options& options) {
  return std::make_shared<TextFormat>(options);
}

}  // namespace lochan

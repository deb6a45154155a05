#include "format/text/line_format.h"

#include <set>

#include <arrow/api.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/arrow_io.h"
#include "format/leaves.h"
#include "options/option_list.h"
#include "storage/path.h"

namespace lochan {
namespace {

class LineWriter final : public FileWriter {
 public:
  LineWriter(const LineFormat& format, StagedOutput& output, const std::vector<Field>& fields, Codec codec)
      : format_(format), fields_(fields), raw_(AsArrowStream(output)), stream_(raw_) {
    const Dialect& dialect = format.dialect();
    // Other engines read a timestamp without an offset in their own zone.
    const bool is_iso = dialect.writer == Dialect::kSpark || !dialect.leaves.empty();
    std::vector<Field> spelled = fields;
    ForEachLeaf(spelled, [&](const std::string& path, DataType& type) {
      if (type.is_timestamp() && dialect.StoredAs(path) == "iso-offset") type.kind = TypeKind::kTimestampLtz;
    });
    for (const Field& field : spelled) {
      texts_.emplace_back(*arrow::field(field.name, field.type.ToArrow()),
                          is_iso ? Spelling::kIso : Spelling::kPaimon, &field.type);
      if (dialect.writer == Dialect::kSpark) texts_.back().WriteDecimalsAsNumbers();
    }

    if (codec.type != arrow::Compression::UNCOMPRESSED) {
      // Arrow's default for gzip is the slowest level; 6 is gzip's own.
      const int level = codec.type == arrow::Compression::ZSTD ? codec.zstd_level : 6;
      stream_ = Unwrap(arrow::io::CompressedOutputStream::Make(
          Unwrap(arrow::util::Codec::Create(codec.type, level)).get(), raw_));
    }
    if (std::optional<std::string> header = format.Header(fields)) {
      EndLine(*header, 0);
      Check(stream_->Write(*header));
    }
  }

  // Arrow's compressor would otherwise try to finish a file that is being discarded.
  ~LineWriter() override {
    if (stream_ != raw_ && !stream_->closed()) static_cast<void>(stream_->Abort());
  }

  void Write(const std::shared_ptr<arrow::RecordBatch>& rows) override {
    const arrow::ArrayVector arrays = rows->columns();
    std::vector<LineFormat::Column> columns;
    for (std::size_t i = 0; i < arrays.size(); ++i) columns.push_back({fields_[i], texts_[i], *arrays[i]});
    std::string text;
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
      const std::size_t start = text.size();
      format_.AppendRow(columns, row, text);
      EndLine(text, start);
      if (text.size() < (256 << 10) && row + 1 < rows->num_rows()) continue;
      Check(stream_->Write(text));
      text.clear();
    }
  }

  std::int64_t size() const override { return Unwrap(raw_->Tell()); }
  void Close() override { Check(stream_->Close()); }

 private:
  // Refuses a line that would not read back.
  void EndLine(std::string& text, std::size_t start) {
    text += format_.line_delimiter();
    if (text.size() - start > TextInput::kMaxRecord) {
      Fail(ErrorCode::kInvalidArgument,
           "A row takes {} as text, and a {} table reads at most {}. Use parquet or orc.",
           FormatBytes(static_cast<std::int64_t>(text.size() - start)), format_.name(),
           FormatBytes(TextInput::kMaxRecord));
    }
    if (std::exchange(is_empty_, false) && text.starts_with(kUtf8Mark)) {
      Fail(ErrorCode::kInvalidArgument,
           "A file cannot start with {}, which readers take for a byte order mark. Change that value, or use "
           "json or parquet.",
           Excerpt(text));
    }
  }

  const LineFormat& format_;
  bool is_empty_ = true;
  std::vector<Field> fields_;
  std::vector<CellText> texts_;
  std::shared_ptr<arrow::io::OutputStream> raw_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
};

}  // namespace

LineFormat::LineFormat(const Options& options, const OptionInfo& line_delimiter)
    : dialect_(Dialect::From(options)),
      codec_(Codec::From(options, nullptr, "none", "none gzip bzip2 zstd")),
      encoding_(TextEncoding::From(options, option::kTextEncoding)),
      line_delimiter_(CharactersOf(options, line_delimiter)) {
  if (line_delimiter_.empty())
    Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be empty. Leave it out for LF.",
         line_delimiter.key);
}

std::unique_ptr<FileWriter> LineFormat::NewWriter(StagedOutput& output,
                                                  const std::vector<Field>& fields) const {
  if (!encoding_.is_utf8()) {
    Fail(ErrorCode::kUnsupported,
         "lochan writes only UTF-8, and the table has '{}' = {}. Copy its rows to a table without that "
         "option.",
         encoding_.option_key, Excerpt(encoding_.name));
  }
  return std::make_unique<LineWriter>(*this, output, fields, codec_);
}

Dialect LineFormat::ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                                const std::vector<Field>& /*keys*/) const {
  Dialect dialect;
  if (IsNamedBySpark(file.path())) dialect.writer = Dialect::kSpark;

  // Read the columns that have timestamps as text, to see their spelling.
  const auto request = std::make_shared<ReadRequest>(fields);
  std::set<std::string> paths;
  for (int i = 0; i < std::ssize(fields); ++i) {
    if (std::ranges::any_of(LeavesOf({fields[i]}), &DataType::is_timestamp, &Field::type))
      request->projection.push_back(i);
  }
  ForEachLeaf(request->fields, [&](const std::string& path, DataType& type) {
    if (type.is_timestamp()) paths.insert(path);
    type = {TypeKind::kVarChar};
  });
  if (paths.empty()) return dialect;

  const std::unique_ptr<FileReader> reader = OpenReader(file, request, {});
  const std::shared_ptr<arrow::RecordBatch> rows = reader->Load(0)->Next();
  const auto look = [&](const std::shared_ptr<arrow::Array>& leaf, const DataType* /*declared*/,
                        const std::string& path) {
    for (const std::optional<std::string_view> text : static_cast<const arrow::StringArray&>(*leaf)) {
      if (!paths.contains(path) || !text || !text->contains(':')) continue;
      if (text->contains('T')) dialect.leaves[path] = {"iso", 1};
      if (HasOffset(*text)) dialect.leaves[path] = {"iso-offset", 2};
      break;
    }
    return leaf;
  };
  for (int i = 0; rows && i < rows->num_columns(); ++i)
    MapLeaves(rows->column(i), nullptr, PathOfColumn(rows->column_name(i)), look);
  return dialect;
}

bool IsNamedBySpark(std::string_view path) {
  const std::string_view name = FileNameOf(path);
  return name.starts_with("part-") && (name.contains("-c000.") || name.contains(".c000."));
}

std::string CharactersOf(const Options& options, const OptionInfo& option) {
  const std::string given = options.Text(option);
  std::string characters;
  for (std::string_view rest = given; !rest.empty();) {
    const auto coded = [&](std::string_view start, std::size_t digits, int base) {
      unsigned code = 0;
      const std::size_t length = start.size() + digits;
      if (!rest.starts_with(start) || rest.size() < length ||
          std::from_chars(rest.begin() + start.size(), rest.begin() + length, code, base).ptr !=
              rest.begin() + length) {
        return false;
      }
      AppendUtf8(characters, code);
      rest.remove_prefix(length);
      return true;
    };
    if (coded("\\u", 4, 16) || coded("\\x", 2, 16) || coded("\\", 3, 8)) continue;
    const std::size_t named =
        rest.size() > 1 && rest[0] == '\\' ? std::string_view("tnr\\").find(rest[1]) : std::string_view::npos;
    characters += named != std::string_view::npos ? "\t\n\r\\"[named] : rest[0];
    rest.remove_prefix(named != std::string_view::npos ? 2 : 1);
  }
  return characters;
}

char CharacterOf(const Options& options, const OptionInfo& option) {
  const std::string characters = CharactersOf(options, option);
  if (characters.size() != 1 || characters == "\n" || characters == "\r") {
    Fail(ErrorCode::kInvalidArgument,
         "Option '{}' cannot be {}. It takes one ASCII character, such as ';' or '\\t'.", option.key,
         Excerpt(options.Text(option)));
  }
  return characters[0];
}

}  // namespace lochan

#include "format/file_format.h"

#include <arrow/api.h>
#include <algorithm>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/text.h"
#include "format/avro/avro_format.h"
#include "format/dialect.h"
#include "format/orc/orc_format.h"
#include "format/parquet/parquet_format.h"
#include "format/text/line_format.h"
#include "options/option_list.h"

namespace lochan {
namespace {

class SomeColumns final : public RowSource {
 public:
  SomeColumns(std::unique_ptr<RowSource> rows, std::vector<int> columns)
      : rows_(std::move(rows)), columns_(std::move(columns)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    return batch ? Unwrap(batch->SelectColumns(columns_)) : nullptr;
  }

 private:
  std::unique_ptr<RowSource> rows_;
  std::vector<int> columns_;
};

}  // namespace

std::shared_ptr<const FileFormat> FileFormat::From(const Options& options) {
  const std::string name = options.Text(option::kFileFormat);
  if (name == "csv") return MakeCsvFormat(options);
  if (name == "json") return MakeJsonFormat(options);
  if (name == "text") return MakeTextFormat(options);
  if (name == "avro") return std::make_shared<AvroFormat>(options);
  if (name == "orc") return std::make_shared<OrcFormat>(options);
  return std::make_shared<ParquetFormat>(options);
}

Dialect FileFormat::ReadDialect(const InputFile& /*file*/, const std::vector<Field>& /*fields*/,
                                const std::vector<Field>& /*keys*/) const {
  return {};
}

std::string FileFormat::FindUndeclaredColumn(const InputFile& file, const std::vector<Field>& fields,
                                             const std::vector<std::string>& other_names) const {
  std::string found;
  const auto request = std::make_shared<ReadRequest>(fields);
  request->on_undeclared = [&](const std::string& column) {
    const auto is_it = [&](const std::string& other) { return EqualsIgnoreCase(other, column); };
    if (found.empty() && std::ranges::none_of(other_names, is_it)) found = column;
  };
  // Undeclared nested fields show only when their column is read.
  for (int i = 0; i < std::ssize(fields); ++i) {
    if (fields[i].type.is_nested()) request->projection.push_back(i);
  }

  try {
    const std::unique_ptr<FileReader> reader = OpenReader(file, request, {});
    const bool has_footer = name() == "parquet" || name() == "orc";
    if (!found.empty() || reader->PieceSizes().empty() || (has_footer && request->projection.empty()))
      return found;
    // One batch shows all the columns, except in JSON, where any row may bring a new key.
    const std::unique_ptr<RowSource> rows = reader->Load(0);
    while (rows->Next() && found.empty() && name() == "json") {
    }
  } catch (const Error&) {
    if (found.empty()) throw;
  }
  return found;
}

std::shared_ptr<arrow::RecordBatch> BatchOf(std::shared_ptr<arrow::Schema> schema, std::int64_t rows,
                                            arrow::ArrayVector columns) {
  for (int i = 0; i < schema->num_fields(); ++i) {
    if (columns[i]->type_id() != schema->field(i)->type()->id())
      schema = Unwrap(schema->SetField(i, schema->field(i)->WithType(columns[i]->type())));
  }
  return arrow::RecordBatch::Make(std::move(schema), rows, std::move(columns));
}

std::unique_ptr<RowSource> SelectColumns(std::unique_ptr<RowSource> rows, std::vector<int> columns) {
  return std::make_unique<SomeColumns>(std::move(rows), std::move(columns));
}

Error ReadError(std::string_view path, std::string_view remedy) {
  Error error = CurrentError();
  std::string_view cause = error.what();
  if (cause.contains(path) || (cause.starts_with("Cannot read ") && error.code() != ErrorCode::kIo) ||
      error.code() == ErrorCode::kCancelled)
    return error;
  if (error.code() == ErrorCode::kUnsupported) {
    return Reworded(error, error.code(), Format("Cannot read {}: {}", path, cause));
  }
  if (cause.ends_with('.')) cause.remove_suffix(1);
  return Reworded(error, ErrorCode::kCorrupt, Format("Cannot read {}: {}. {}", path, cause, remedy));
}

}  // namespace lochan

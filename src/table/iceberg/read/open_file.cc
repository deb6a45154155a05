#include "table/iceberg/read/open_file.h"

#include <arrow/api.h>
#include <numeric>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/avro/avro_format.h"
#include "format/orc/orc_format.h"
#include "format/parquet/parquet_format.h"
#include "schema/rows.h"

namespace lochan::iceberg {

const FileFormat& FormatNamed(const std::string& format, std::string_view path) {
  static const ParquetFormat kParquet({});
  static const OrcFormat kOrc({});
  static const AvroFormat kAvro({});
  for (const FileFormat* known : std::initializer_list<const FileFormat*>{&kParquet, &kOrc, &kAvro}) {
    if (known->name() == format) return *known;
  }
  Fail(ErrorCode::kUnsupported,
       "{} is in the format {}, and lochan reads Iceberg's Parquet, ORC and Avro files only.", path,
       Excerpt(format));
}

std::unique_ptr<FileReader> OpenFile(const std::shared_ptr<Storage>& storage, const FileInfo& recorded,
                                     const std::string& format, ReadRequest request,
                                     const BoundsTest& may_match) {
  const FileFormat& reader = FormatNamed(format, recorded.path);
  // That is how Java reads a Parquet file that has no ids.
  request.field_ids.value().numbers_by_position = format == "parquet";
  const auto shared = std::make_shared<const ReadRequest>(std::move(request));
  return WithTrueSize(storage, recorded,
                      [&](InputFile file) { return reader.OpenReader(std::move(file), shared, may_match); });
}

NameMapping FieldIdsIn(InputFile file, std::string_view format) {
  return format == "orc" ? OrcFormat::ReadFieldIds(std::move(file))
                         : ParquetFormat::ReadFieldIds(std::move(file));
}

std::shared_ptr<arrow::Array> CountFrom(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> numbers(count);
  std::ranges::iota(numbers, first);
  return ArrayOfLongs(std::move(numbers));
}

std::shared_ptr<arrow::Array> LeafValues(std::shared_ptr<arrow::Array> column) {
  while (column->type_id() == arrow::Type::STRUCT)
    column = Unwrap(static_cast<const arrow::StructArray&>(*column).GetFlattenedField(0));
  return column;
}

}  // namespace lochan::iceberg

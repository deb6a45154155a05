#include <arrow/api.h>
#include <arrow/util/key_value_metadata.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/avro/avro_file.h"
#include "format/avro/avro_format.h"
#include "format/conform.h"
#include "format/leaves.h"
#include "schema/time_zone.h"

namespace lochan {
namespace {

using avro::Decoder;

void Decode(Decoder& in, const avro::Type& written, const DataType& type, arrow::ArrayBuilder& out);

void DecodeRow(Decoder& in, const avro::Type& record, const DataType& type, arrow::StructBuilder& out) {
  Check(out.Append());
  in.Fields(record, [&](const avro::Member& member) {
    const int child = FindField(type.children, member.name);
    if (child < 0 || out.field_builder(child)->length() == out.length()) return in.Skip(*member.type);
    Decode(in, *member.type, type.children[child].type, *out.field_builder(child));
  });
  for (int child = 0; child < out.num_fields(); ++child) {
    if (out.field_builder(child)->length() < out.length()) Check(out.field_builder(child)->AppendNull());
  }
}

// Avro's maps have only text keys, so a map with other keys is stored as an array of pairs.
void DecodeMap(Decoder& in, const avro::Type& written, const DataType& type, arrow::MapBuilder& out) {
  static const avro::Type kText{avro::Kind::kString};
  const auto entry = [&](const avro::Type& key, const avro::Type& value) {
    Decode(in, key, type.children[0].type, *out.key_builder());
    if (out.key_builder()->null_count() > 0) Fail(ErrorCode::kUnsupported, "a map in it has a null key.");
    Decode(in, value, type.children[1].type, *out.item_builder());
  };
  Check(out.Append());
  if (written.kind == avro::Kind::kMap) {
    while (std::uint64_t count = in.BlockCount()) {
      while (count-- > 0) entry(kText, *written.members[0].type);
    }
    return;
  }
  in.Items(written, [&](const avro::Type& item) {
    const avro::Type& pair = in.Branch(item);
    if (pair.kind != avro::Kind::kRecord || pair.members.size() != 2) Decoder::Damaged();
    entry(*pair.members[0].type, *pair.members[1].type);
  });
}

void Decode(Decoder& in, const avro::Type& written, const DataType& type, arrow::ArrayBuilder& out) {
  const avro::Type& branch = in.Branch(written);
  if (branch.kind == avro::Kind::kNull) {
    Check(out.AppendNull());
  } else if (type.kind == TypeKind::kRow) {
    DecodeRow(in, branch, type, static_cast<arrow::StructBuilder&>(out));
  } else if (type.kind == TypeKind::kMap) {
    DecodeMap(in, branch, type, static_cast<arrow::MapBuilder&>(out));
  } else if (type.kind == TypeKind::kArray) {
    auto& list = static_cast<arrow::ListBuilder&>(out);
    Check(list.Append());
    in.Items(branch, [&](const avro::Type& item) {
      if (item.is_empty) Decoder::Damaged();
      Decode(in, item, type.children[0].type, *list.value_builder());
    });
  } else if (type.is_text() && branch.kind == avro::Kind::kEnum) {
    const auto symbol = static_cast<std::uint64_t>(in.Long());
    if (symbol >= branch.symbols.size()) Decoder::Damaged();
    Check(static_cast<arrow::BinaryBuilder&>(out).Append(branch.symbols[symbol]));
  } else if (type.is_text() || type.is_bytes()) {
    const std::string_view bytes = in.Bytes(branch).value();
    if (type.is_text() && !IsUtf8(bytes)) Fail(ErrorCode::kCorrupt, "it holds text that is not UTF-8");
    Check(static_cast<arrow::BinaryBuilder&>(out).Append(bytes));
  } else if (type.kind == TypeKind::kDecimal) {
    AppendValue(out, FromBigEndian(in.Bytes(branch).value()));
  } else {
    AppendValue(out, type.is_floating() ? Value(in.Real(branch).value()) : Value(in.Integer(branch).value()));
  }
}

// Iceberg says in a table's schema which of its timestamps are instants. For other files, Avro's
// specification does.
enum class Timestamps : std::uint8_t { kPlain, kBySpecification };

// The type that holds what a file has written, with its fields' ids.
DataType WrittenType(const avro::Type& type, Timestamps timestamps) {
  using enum avro::Kind;
  if (type.kind == kUnion) {
    const auto has_values = [](const avro::Member& member) { return member.type->kind != kNull; };
    if (std::ranges::count_if(type.members, has_values) > 1)
      Fail(ErrorCode::kUnsupported, "it has a union of several types, which no column can hold.");
    const auto branch = std::ranges::find_if(type.members, has_values);
    return branch != type.members.end() ? WrittenType(*branch->type, timestamps) : DataType();
  }
  // The specification says to ignore a logical type that is unknown, or does not fit.
  if (type.logical == "decimal" && (type.kind == kBytes || type.kind == kFixed)) {
    if (type.precision < 1 || type.precision > 38) Decoder::Damaged();
    return {TypeKind::kDecimal, type.precision, type.scale};
  }
  if (type.logical == "date" && type.kind == kInt) return {TypeKind::kDate};
  if (type.logical == "time-micros" && type.kind == kLong)
    return {.kind = TypeKind::kTime, .precision = 6, .flavor = DataType::Flavor::kMicroseconds};
  if (type.logical == "time-millis" && type.kind == kInt) return {TypeKind::kTime, 3};
  const std::string_view zoned =
      std::string_view(type.logical).substr(type.logical.starts_with("local-") ? 6 : 0);
  if (type.kind == kLong &&
      (zoned == "timestamp-millis" || zoned == "timestamp-micros" || zoned == "timestamp-nanos")) {
    const bool is_instant = timestamps == Timestamps::kBySpecification && !type.logical.starts_with("local-");
    const int finer_digits = type.logical.ends_with("nanos") ? 9 : 6;
    return {is_instant ? TypeKind::kTimestampLtz : TypeKind::kTimestamp,
            type.logical.ends_with("millis") ? 3 : finer_digits};
  }
  std::vector<Field> children;
  for (const avro::Member& member : type.members)
    children.push_back({member.name, WrittenType(*member.type, timestamps), "", member.id});
  switch (type.kind) {
    case kBoolean:
      return {TypeKind::kBoolean};
    case kInt:
      return {TypeKind::kInt};
    case kLong:
      return {TypeKind::kBigInt};
    case kFloat:
      return {TypeKind::kFloat};
    case kDouble:
      return {TypeKind::kDouble};
    case kBytes:
    case kFixed:
      return {TypeKind::kVarBinary};
    case kRecord:
      return {.kind = TypeKind::kRow, .children = std::move(children)};
    case kMap:
      children[0].name = "value";
      return {.kind = TypeKind::kMap, .children = {{"key"}, std::move(children[0])}};
    case kArray:
      children[0].name = "element";
      if (type.logical != "map") return {.kind = TypeKind::kArray, .children = std::move(children)};
      if (children[0].type.children.size() != 2) Decoder::Damaged();
      return {.kind = TypeKind::kMap, .children = std::move(children[0].type.children)};
    default:
      return {TypeKind::kVarChar};
  }
}

// As DataType::ToArrow(), but the fields of rows carry their ids.
std::shared_ptr<arrow::DataType> ArrowTypeWithIds(const DataType& type) {
  arrow::FieldVector children;
  for (const Field& field : type.children) {
    children.push_back(arrow::field(field.name, ArrowTypeWithIds(field.type),
                                    arrow::key_value_metadata({kFieldIdKey}, {std::to_string(field.id)})));
  }
  if (type.kind == TypeKind::kArray) return arrow::list(children[0]->type());
  if (type.kind == TypeKind::kMap) return arrow::map(children[0]->type(), children[1]->type());
  return type.kind == TypeKind::kRow ? arrow::struct_(children) : type.ToArrow();
}

// Spark before 3.0, and later ones on request, count old days in the Julian calendar and in their JVM's zone.
void RefuseLegacyTimes(const avro::File& file, const std::shared_ptr<arrow::Array>& column) {
  if (!file.has_metadata("org.apache.spark.legacyDateTime") &&
      !file.metadata("org.apache.spark.version").starts_with("2."))
    return;
  MapLeaves(column, nullptr, "",
            [](const std::shared_ptr<arrow::Array>& leaf, const DataType*, const std::string&) {
              const bool is_date = leaf->type_id() == arrow::Type::DATE32;
              if (!is_date && leaf->type_id() != arrow::Type::TIMESTAMP) return leaf;
              return MoveTimes(*leaf, [&](std::int64_t seconds) {
                if (seconds < (is_date ? kFirstGregorianDay * kSecondsPerDay : TimeZone::kRulesAgreeFrom))
                  Fail(ErrorCode::kUnsupported, "it has very old times in Spark's legacy calendar.");
                return seconds;
              });
            });
}

class AvroSource final : public RowSource {
 public:
  AvroSource(std::shared_ptr<arrow::Buffer> bytes, const std::shared_ptr<const ReadRequest>& request)
      : bytes_(std::move(bytes)), file_(std::string_view(*bytes_), schemas_), match_(request, Columns()) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::vector<avro::Member>& members = file_.schema().members;
    std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders(members.size());
    std::vector<DataType> types(members.size());
    for (const int column : match_.needed()) {
      // Outside Paimon, a column may have been written with another type or other fields. Assemble() then
      // converts it.
      const bool by_id = match_.request().field_ids.has_value();
      types[column] =
          by_id || match_.request().applies_writer_conventions
              ? WrittenType(*members[column].type, by_id ? Timestamps::kPlain : Timestamps::kBySpecification)
              : match_.TypeOfColumn(column);
      builders[column] =
          Unwrap(arrow::MakeBuilder(by_id ? ArrowTypeWithIds(types[column]) : types[column].ToArrow()));
    }

    std::int64_t rows = 0;
    const auto read = [&](Decoder& in) {
      for (std::size_t i = 0; i < members.size(); ++i) {
        if (builders[i]) {
          Decode(in, *members[i].type, types[i], *builders[i]);
        } else {
          in.Skip(*members[i].type);
        }
      }
      ++rows;
    };
    while (rows < kBatchRows / 2 && file_.ReadBlock(offset_, read)) {
    }
    rows_read_ += rows;
    if (rows == 0) {
      match_.CheckRowCount(rows_read_);  // A file that is cut between two blocks is still well formed.
      return nullptr;
    }

    arrow::ArrayVector columns;
    for (const int column : match_.needed()) columns.push_back(Unwrap(builders[column]->Finish()));
    if (match_.request().applies_writer_conventions) {
      for (const std::shared_ptr<arrow::Array>& column : columns) RefuseLegacyTimes(file_, column);
    }
    return match_.Assemble(columns, rows);
  }

 private:
  std::vector<FileColumn> Columns() const {
    if (file_.schema().kind != avro::Kind::kRecord) Fail(ErrorCode::kCorrupt, "it does not hold rows");
    std::vector<FileColumn> columns;
    for (const avro::Member& member : file_.schema().members) columns.push_back({member.name, member.id});
    return columns;
  }

  std::shared_ptr<arrow::Buffer> bytes_;
  avro::SchemaCache schemas_;
  avro::File file_;
  ColumnMatch match_;
  std::size_t offset_ = 0;
  std::int64_t rows_read_ = 0;
};

class AvroReader final : public FileReader {
 public:
  AvroReader(InputFile file, std::shared_ptr<const ReadRequest> request)
      : file_(std::move(file)), request_(std::move(request)) {}

  std::vector<std::int64_t> PieceSizes() const override { return {file_.size()}; }
  std::unique_ptr<RowSource> Load(std::size_t /*piece*/) const override {
    return std::make_unique<AvroSource>(file_.Read({0, file_.size()}), request_);
  }

 private:
  InputFile file_;
  std::shared_ptr<const ReadRequest> request_;
};

}  // namespace

std::optional<std::vector<Field>> AvroFormat::ReadColumns(const InputFile& file) const {
  constexpr std::int64_t kLongestHeader = 1 << 20;
  const std::shared_ptr<arrow::Buffer> start = file.Read({0, std::min(file.size(), kLongestHeader)});
  avro::SchemaCache schemas;
  const avro::File header(std::string_view(*start), schemas);
  if (header.schema().kind != avro::Kind::kRecord) Fail(ErrorCode::kCorrupt, "it does not hold rows");
  return WrittenType(header.schema(), Timestamps::kBySpecification).children;
}

std::unique_ptr<FileReader> AvroFormat::OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                                   const BoundsTest& /*may_match*/) const {
  return std::make_unique<AvroReader>(std::move(file), std::move(request));
}

}  // namespace lochan

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/avro/avro_file.h"
#include "format/avro/avro_format.h"
#include "format/conform.h"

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

class AvroSource final : public RowSource {
 public:
  AvroSource(std::shared_ptr<arrow::Buffer> bytes, const std::shared_ptr<const ReadRequest>& request)
      : bytes_(std::move(bytes)), file_(std::string_view(*bytes_), schemas_), match_(request, Columns()) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::vector<avro::Member>& members = file_.schema().members;
    std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders(members.size());
    std::vector<const DataType*> types(members.size());
    for (const int column : match_.needed()) {
      types[column] = &match_.TypeOfColumn(column);
      builders[column] = Unwrap(arrow::MakeBuilder(types[column]->ToArrow()));
    }

    std::int64_t rows = 0;
    const auto read = [&](Decoder& in) {
      for (std::size_t i = 0; i < members.size(); ++i) {
        if (builders[i]) {
          Decode(in, *members[i].type, *types[i], *builders[i]);
        } else {
          in.Skip(*members[i].type);
        }
      }
      ++rows;
    };
    while (rows < kBatchRows / 2 && file_.ReadBlock(offset_, read)) {
    }
    if (rows == 0) return nullptr;

    arrow::ArrayVector columns;
    for (const int column : match_.needed()) columns.push_back(Unwrap(builders[column]->Finish()));
    return match_.Assemble(columns, rows);
  }

 private:
  std::vector<FileColumn> Columns() const {
    if (file_.schema().kind != avro::Kind::kRecord) Fail(ErrorCode::kCorrupt, "it does not hold rows");
    std::vector<FileColumn> columns;
    for (const avro::Member& member : file_.schema().members) columns.push_back({member.name});
    return columns;
  }

  std::shared_ptr<arrow::Buffer> bytes_;
  avro::SchemaCache schemas_;
  avro::File file_;
  ColumnMatch match_;
  std::size_t offset_ = 0;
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

std::unique_ptr<FileReader> AvroFormat::OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                                   const BoundsTest& /*may_match*/) const {
  return std::make_unique<AvroReader>(std::move(file), std::move(request));
}

}  // namespace lochan

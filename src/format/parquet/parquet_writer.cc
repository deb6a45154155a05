#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "format/arrow_io.h"
#include "format/leaves.h"
#include "format/parquet/chunk_encoder.h"
#include "format/parquet/file_spelling.h"
#include "format/parquet/flat_writer.h"
#include "format/parquet/parquet_format.h"
#include "options/hive_options.h"

namespace lochan {
namespace {

using parquet::schema::GroupNode;

// A field that is stored as `stored`, with its ids and NOT NULL. A map's key is never null.
std::shared_ptr<arrow::Field> ExactField(const Field& field, std::shared_ptr<arrow::DataType> stored) {
  const DataType& type = field.type;
  const arrow::FieldVector inside =
      (type.kind == TypeKind::kMap ? stored->field(0)->type() : stored)->fields();
  arrow::FieldVector children;
  for (std::size_t i = 0; i < type.children.size(); ++i)
    children.push_back(ExactField(type.children[i], inside[i]->type()));
  if (type.kind == TypeKind::kRow) {
    stored = arrow::struct_(children);
  } else if (type.kind == TypeKind::kArray) {
    stored = arrow::list(children[0]);
  } else if (type.kind == TypeKind::kMap) {
    stored = std::make_shared<arrow::MapType>(children[0]->WithNullable(false), children[1]);
  }
  return arrow::field(
      field.name, stored, type.nullable,
      field.id >= 0 ? arrow::key_value_metadata({kFieldIdKey}, {std::to_string(field.id)}) : nullptr);
}

arrow::FieldVector ExactFields(const std::vector<Field>& fields, arrow::FieldVector stored) {
  for (std::size_t i = 0; i < fields.size(); ++i) stored[i] = ExactField(fields[i], stored[i]->type());
  return stored;
}

// Where Iceberg stores a type otherwise than lochan does by default.
Dialect IcebergDialect(const std::vector<Field>& fields) {
  Dialect dialect;
  for (const Field& leaf : LeavesOf(fields)) {
    const DataType& type = leaf.type;
    if (type.flavor == DataType::Flavor::kUuid) {
      dialect.leaves[leaf.name] = {"uuid"};
    } else if (type.kind == TypeKind::kBinary) {
      dialect.leaves[leaf.name] = {arrow::fixed_size_binary(type.precision)->ToString()};
    } else if (type.kind == TypeKind::kTime || (type.is_timestamp() && type.stored_digits() == 9)) {
      dialect.leaves[leaf.name] = {type.ToArrow()->ToString()};
    }
  }
  return dialect;
}

bool IsExact(ParquetFormat::Schema kind) {
  return kind == ParquetFormat::Schema::kExact || kind == ParquetFormat::Schema::kIceberg;
}

// Relabels `values` with `type`, which may differ from their own type only in field ids and nullability.
std::shared_ptr<arrow::ArrayData> Retyped(const arrow::ArrayData& values,
                                          const std::shared_ptr<arrow::DataType>& type) {
  std::shared_ptr<arrow::ArrayData> result = values.Copy();
  result->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    result->child_data[i] = Retyped(*values.child_data[i], type->field(i)->type());
  return result;
}

class ParquetWriter final : public FileWriter {
 public:
  ParquetWriter(StagedOutput& output, const std::vector<Field>& fields, const Dialect& dialect, Codec codec,
                ParquetFormat::Schema kind)
      : stream_(AsArrowStream(output)),
        legacy_(kind == ParquetFormat::Schema::kLegacy || dialect.writer == Dialect::kHive),
        dialect_(kind == ParquetFormat::Schema::kIceberg ? IcebergDialect(fields) : Dialect()),
        spelling_(kind == ParquetFormat::Schema::kIceberg ? dialect_ : dialect, fields, legacy_),
        schema_(arrow::schema(IsExact(kind) ? ExactFields(fields, spelling_.stored_fields())
                                            : spelling_.stored_fields())),
        footer_entries_(IsExact(kind) ? nullptr : spelling_.FooterEntries()),
        codec_(codec) {}

  void Write(const std::shared_ptr<arrow::RecordBatch>& rows) override {
    arrow::ArrayVector columns = rows->columns();
    for (int i = 0; i < rows->num_columns(); ++i) columns[i] = spelling_.Store(i, columns[i]);
    if (!writer_ && !flat_) Open(columns);
    if (flat_) return flat_->WriteRowGroup(columns, rows->num_rows());
    for (int i = 0; i < rows->num_columns(); ++i)
      columns[i] = arrow::MakeArray(Retyped(*columns[i]->data(), schema_->field(i)->type()));
    Check(writer_->WriteTable(*arrow::Table::Make(schema_, columns), rows->num_rows()));
  }

  std::int64_t size() const override { return Unwrap(stream_->Tell()); }

  void Close() override {
    if (!writer_ && !flat_) Open({});
    if (flat_) {
      flat_->Close(footer_entries_);
    } else {
      Check(writer_->Close());
    }
    Check(stream_->Close());
  }

 private:
  // Opens lochan's own writer if that takes all the columns, and else Arrow's. Arrow gives a dictionary up
  // only once it is large, which never happens in a small file, so `columns`, the first row group, decides
  // for it.
  void Open(const arrow::ArrayVector& columns) {
    parquet::WriterProperties::Builder builder;
    builder.compression(codec_.type)->max_row_group_length(INT64_MAX)->enable_page_checksum();
    if (!legacy_) builder.enable_store_decimal_as_integer();
    if (codec_.type == arrow::Compression::ZSTD) builder.compression_level(codec_.zstd_level);
    const auto properties = builder.build();
    const auto arrow_properties =
        parquet::ArrowWriterProperties::Builder().set_time_adjusted_to_utc(true)->build();

    std::shared_ptr<parquet::SchemaDescriptor> descriptor;
    Check(parquet::arrow::ToParquetSchema(schema_.get(), *properties, *arrow_properties, &descriptor));
    const auto root = std::static_pointer_cast<GroupNode>(spelling_.Annotate(descriptor->schema_root()));
    const auto annotated = std::make_shared<parquet::SchemaDescriptor>();
    annotated->Init(root);
    if (FlatWriter::Takes(*annotated, *schema_)) {
      flat_.emplace(stream_, annotated, properties);
      return;
    }
    for (int i = 0; i < std::ssize(columns); ++i) {
      if (IsMostlyDistinct(*columns[i])) builder.disable_dictionary(schema_->field(i)->name());
    }
    Check(parquet::arrow::FileWriter::Make(
        arrow::default_memory_pool(),
        parquet::ParquetFileWriter::Open(stream_, root, builder.build(), footer_entries_), schema_,
        arrow_properties, &writer_));
  }

  std::shared_ptr<arrow::io::OutputStream> stream_;
  bool legacy_;
  Dialect dialect_;  // Only of an Iceberg table's file.
  FileSpelling spelling_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<const arrow::KeyValueMetadata> footer_entries_;
  Codec codec_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::optional<FlatWriter> flat_;
};

}  // namespace

ParquetFormat::ParquetFormat(const Options& options, Schema schema)
    : schema_(schema == Schema::kPlain && options.Is(option::kLegacyParquet, "true") ? Schema::kLegacy
                                                                                     : schema),
      dialect_(Dialect::From(options)),
      codec_(Codec::From(options, &option::kParquetCompression, "snappy", "none snappy gzip zstd lz4")),
      suffix_((options.Flag(option::kSuffixHasCompression) ? codec_.suffix() : "") + ".parquet"),
      block_size_(options.Has(option::kBlockSize) ? options.Number(option::kBlockSize) : 128 * option::kMiB) {
}

std::unique_ptr<FileWriter> ParquetFormat::NewWriter(StagedOutput& output,
                                                     const std::vector<Field>& fields) const {
  return std::make_unique<ParquetWriter>(output, fields, dialect_, codec_, schema_);
}

}  // namespace lochan

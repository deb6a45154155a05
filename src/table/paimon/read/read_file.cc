#include "table/paimon/read/read_file.h"

#include <arrow/api.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "format/avro/avro_format.h"
#include "format/orc/orc_format.h"
#include "format/parquet/parquet_format.h"
#include "options/option_list.h"
#include "schema/rows.h"
#include "table/paimon/metadata/layout.h"
#include "table/paimon/read/evolve.h"
#include "table/scan/mapped_file.h"

namespace lochan::paimon {
namespace {

const FileFormat& ReaderOf(const Entry& file) {
  static const ParquetFormat kParquet({});
  static const OrcFormat kOrc({});
  static const AvroFormat kAvro({});
  const std::string format = FormatOf(file);
  if (format == "parquet") return kParquet;
  if (format == "orc") return kOrc;
  if (format == "avro") return kAvro;
  Fail(ErrorCode::kUnsupported, "it is in the format {}, and lochan reads Parquet, ORC and Avro.",
       Excerpt(format));
}

// What the pieces of one file share.
struct Shape {
  std::string path;
  std::vector<Field> columns;
  std::vector<std::optional<DataType>> written;  // Nothing for a column that was added later.
  std::shared_ptr<arrow::Schema> schema;
  Positions deleted;
  std::int64_t first_position = 0;
  std::optional<std::int64_t> first_row_id;
  std::int64_t version = 0;
};

// Gives each null `first` plus `step` times its position.
std::shared_ptr<arrow::Array> FillNulls(const arrow::Array& stored, std::int64_t first, std::int64_t step) {
  const auto& given = static_cast<const arrow::Int64Array&>(stored);
  std::vector<std::int64_t> numbers(given.length());
  for (std::int64_t i = 0; i < given.length(); ++i)
    numbers[i] = given.IsValid(i) ? given.Value(i) : first + step * i;
  return ArrayOfLongs(std::move(numbers));
}

class EvolvedRows final : public RowSource {
 public:
  EvolvedRows(std::unique_ptr<RowSource> rows, std::shared_ptr<const Shape> shape, std::int64_t first_row)
      : rows_(std::move(rows)), shape_(std::move(shape)), position_(first_row) {}

  void AllowCompact() override {
    const auto is_unchanged = [](const std::optional<DataType>& written, const Field& column) {
      return !written || IsSameType(*written, column.type);
    };
    if (std::ranges::equal(shape_->written, shape_->columns, is_unchanged)) rows_->AllowCompact();
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    try {
      const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
      return batch ? Convert(*batch) : nullptr;
    } catch (const std::exception&) {
      throw MetadataError(shape_->path);
    }
  }

 private:
  std::shared_ptr<arrow::RecordBatch> Convert(const arrow::RecordBatch& batch) {
    arrow::ArrayVector columns;
    const std::int64_t first = std::exchange(position_, position_ + batch.num_rows());
    int next = 0;
    for (std::size_t i = 0; i < shape_->columns.size(); ++i) {
      if (shape_->columns[i].id == PositionField().id) {
        std::vector<std::int64_t> positions(batch.num_rows());
        std::ranges::iota(positions, shape_->first_position + first);
        columns.push_back(ArrayOfLongs(std::move(positions)));
        continue;
      }
      const DataType& type = shape_->columns[i].type;
      columns.push_back(shape_->written[i] ? Evolve(batch.column(next++), *shape_->written[i], type)
                                           : RepeatValue(type, {}, batch.num_rows()));
      if (shape_->columns[i].id == RowVersionField().id)
        columns.back() = FillNulls(*columns.back(), shape_->version, 0);
      if (shape_->columns[i].id == RowIdField().id && shape_->first_row_id)
        columns.back() = FillNulls(*columns.back(), *shape_->first_row_id + first, 1);
    }
    auto result = BatchOf(shape_->schema, batch.num_rows(), std::move(columns));
    if (shape_->deleted.isEmpty()) return result;
    std::vector<bool> live(batch.num_rows(), true);
    MarkDeleted(shape_->deleted, first, live);
    return KeepLive(result, live);
  }

  std::unique_ptr<RowSource> rows_;
  std::shared_ptr<const Shape> shape_;
  std::int64_t position_;
};

std::unique_ptr<RowSource> LoadEvolved(const FileReader& file, std::size_t piece,
                                       const std::shared_ptr<const Shape>& shape) {
  try {
    return std::make_unique<EvolvedRows>(file.Load(piece), shape, file.FirstRow(piece));
  } catch (const std::exception&) {
    throw MetadataError(shape->path);
  }
}

class FilesInTurn final : public RowSource {
 public:
  FilesInTurn(std::shared_ptr<Storage> storage, std::vector<DataFile> files,
              std::shared_ptr<const Projection> projection)
      : storage_(std::move(storage)), files_(std::move(files)), projection_(std::move(projection)) {
    LoadNextPiece();
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    while (rows_) {
      const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
      if (batch && batch->num_rows() > 0) return batch;
      if (!batch) LoadNextPiece();
    }
    return nullptr;
  }

 private:
  void LoadNextPiece() {
    rows_.reset();
    while (next_piece_ == pieces_) {
      reader_.reset();
      if (next_file_ == files_.size()) return;
      reader_ = OpenDataFile(storage_, files_[next_file_++], *projection_);
      pieces_ = reader_->PieceSizes().size();
      next_piece_ = 0;
    }
    rows_ = reader_->Load(next_piece_++);
  }

  std::shared_ptr<Storage> storage_;
  std::vector<DataFile> files_;
  std::shared_ptr<const Projection> projection_;
  std::size_t next_file_ = 0;
  std::unique_ptr<FileReader> reader_;
  std::size_t pieces_ = 0;
  std::size_t next_piece_ = 0;
  std::unique_ptr<RowSource> rows_;
};

BoundsTest TestFor(const DataFile& file, const Projection& projection) {
  if (projection.filter.is_always_true()) return {};
  return [&](const std::function<Bounds(int)>& in_file) {
    return projection.filter.MayMatch([&](int column) {
      const Field& field = projection.table[column];
      const int position = file.PositionOf(field);
      if (position < 0) return Bounds::Exactly({});
      return IsSameType(file.written_as->fields[position].type, field.type) ? in_file(position) : Bounds();
    });
  };
}

}  // namespace

// The recorded length of a 32-bit vector leaves out its size and checksum; that of a 64-bit vector includes
// them. So up to 8 more bytes are read.
Positions ReadVector(const std::shared_ptr<Storage>& storage, const DataFile::Vector& vector) {
  const InputFile file(storage, vector.index_file);
  try {
    const auto [offset, length] = vector.range;
    const std::shared_ptr<arrow::Buffer> bytes =
        file.Read({offset, std::min(length + 8, file.size() - offset)});
    return ParsePaimonVector(std::string_view(*bytes));
  } catch (const std::exception&) {
    throw MetadataError(file.path());
  }
}

int DataFile::PositionOf(const Field& column) const {
  const auto found = std::ranges::find(written_as->fields, column.id, &Field::id);
  if (found == written_as->fields.end()) return -1;
  if (entry->written_columns && !std::ranges::contains(*entry->written_columns, found->name)) return -1;
  return static_cast<int>(found - written_as->fields.begin());
}

std::string FormatOf(const Entry& file) { return Lower(file.name.substr(file.name.rfind('.') + 1)); }

// Inside a file, columns are found by their names in the schema that it was written with, since not every
// writer stores field ids.
std::unique_ptr<FileReader> OpenDataFile(const std::shared_ptr<Storage>& storage, const DataFile& file,
                                         const Projection& projection) {
  const auto request = std::make_shared<ReadRequest>(file.written_as->fields);
  request->rows = file.entry->rows;
  request->shifted_orc_instants = file.written_as->options.Flag(option::kShiftedOrcInstants);
  const auto shape = std::make_shared<Shape>(file.location.path, projection.columns);
  for (const Field& column : projection.columns) {
    int position = file.PositionOf(column);
    if (std::ranges::contains(
            std::array{SequenceNumberField().id, RowKindField().id, RowIdField().id, RowVersionField().id},
            column.id)) {
      position = static_cast<int>(request->fields.size());
      request->fields.push_back(column);
    }
    shape->written.push_back(position >= 0 ? std::optional(request->fields[position].type) : std::nullopt);
    if (position >= 0) request->projection.push_back(position);
  }
  shape->schema = ToArrowSchema(projection.columns);
  shape->first_position = file.first_position;
  shape->first_row_id = file.entry->first_row_id;
  shape->version = file.entry->max_sequence;
  if (file.vector) shape->deleted = ReadVector(storage, *file.vector);
  try {
    return std::make_unique<MappedFile>(
        ReaderOf(*file.entry).OpenReader({storage, file.location}, request, TestFor(file, projection)),
        [shape](const FileReader& reader, std::size_t piece) { return LoadEvolved(reader, piece, shape); });
  } catch (const std::exception&) {
    if (CurrentError().code() != ErrorCode::kNotFound) throw MetadataError(file.location.path);
    Fail(ErrorCode::kNotFound,
         "Cannot read {}: the table names it, but it is gone or has another size. If its snapshot expired "
         "meanwhile, run the statement again.",
         file.location.path);
  }
}

std::unique_ptr<RowSource> ReadInTurn(std::shared_ptr<Storage> storage, std::vector<DataFile> files,
                                      std::shared_ptr<const Projection> projection) {
  return std::make_unique<FilesInTurn>(std::move(storage), std::move(files), std::move(projection));
}

}  // namespace lochan::paimon

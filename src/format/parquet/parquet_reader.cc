#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "format/conform.h"
#include "format/leaves.h"
#include "format/parquet/engine_schemas.h"
#include "format/parquet/flat_column.h"
#include "format/parquet/footer.h"
#include "format/parquet/pages.h"
#include "format/parquet/parquet_format.h"
#include "format/parquet/writer_marks.h"

namespace lochan {
namespace {

bool HasNanoseconds(const DataType& type) {
  return (type.is_timestamp() && type.stored_digits() == 9) ||
         std::ranges::any_of(type.children, HasNanoseconds, &Field::type);
}

WriterMarks MarksOf(const parquet::FileMetaData& footer, const ColumnMatch& match) {
  return match.request().applies_writer_conventions ? WriterMarks(footer) : WriterMarks();
}

// Whether the leaf's numbers or bytes, and so its statistics, can be taken for values of `type`.
bool IsAsStored(const parquet::ColumnDescriptor& leaf, const DataType& type, const WriterMarks& marks) {
  return !marks.Affect(leaf, type) && type.flavor != DataType::Flavor::kDuration &&
         !(leaf.logical_type()->is_UUID() && type.is_text());
}

std::vector<FileColumn> ColumnsOf(const parquet::FileMetaData& footer) {
  const parquet::schema::GroupNode& root = *footer.schema()->group_node();
  std::vector<FileColumn> columns;
  for (int i = 0; i < root.field_count(); ++i)
    columns.push_back({root.field(i)->name(), root.field(i)->field_id()});
  return columns;
}

// Decodes some leaf columns of one row group.
class Decoder {
 public:
  Decoder(const InputFile& file, const std::shared_ptr<parquet::FileMetaData>& footer, int row_group,
          const std::vector<int>& leaves, std::int64_t batch_rows, arrow::TimeUnit::type int96_unit) {
    parquet::ArrowReaderProperties properties(false);
    properties.set_batch_size(batch_rows);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);  // They tell a UUID from other bytes.
    properties.set_coerce_int96_timestamp_unit(int96_unit);
    reader_ = Unwrap(
        parquet::arrow::FileReader::Make(arrow::default_memory_pool(), OpenPages(file, footer), properties));
    batches_ = Unwrap(reader_->GetRecordBatchReader({row_group}, leaves));
  }

  std::shared_ptr<arrow::RecordBatch> Next() {
    std::shared_ptr<arrow::RecordBatch> batch = Unwrap(batches_->Next());
    if (!batch) Fail(ErrorCode::kCorrupt, "a row group has fewer rows than the footer says");
    return batch;
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

// Reads one row group. Simple columns go through FlatColumn, and the others through Arrow's reader.
//
// Spark's and Hive's INT96 timestamps often hold the year 9999, which Arrow silently wraps around when it
// reads nanoseconds. So INT96 is read as microseconds, and a column that needs nanoseconds is read a second
// time once its values are known to fit. Arrow also drops finer digits silently, so a column that is read as
// microseconds is checked to have none.
class RowGroupSource final : public RowSource {
 public:
  RowGroupSource(std::shared_ptr<const ColumnMatch> match, InputFile file,
                 std::shared_ptr<parquet::FileMetaData> footer, int row_group, std::vector<int> leaves)
      : match_(std::move(match)),
        file_(std::move(file)),
        footer_(std::move(footer)),
        row_group_(row_group),
        leaves_(std::move(leaves)),
        rows_left_(footer_->RowGroup(row_group)->num_rows()) {}

  void AllowCompact() override { compact_ = true; }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    if (rows_left_ <= 0) return nullptr;
    if (!pages_ && !leaves_.empty()) Start();
    std::int64_t rows = std::min(rows_left_, batch_rows_);
    arrow::ArrayVector others;
    if (decoder_) {
      others = decoder_->Next()->columns();
      rows = others[0]->length();
      RefineNanoseconds(others);
      RestoreMeaning(others);
    }
    arrow::ArrayVector columns;
    auto other = others.begin();
    for (const std::unique_ptr<FlatColumn>& flat : flat_)
      columns.push_back(flat ? flat->Next(rows) : *other++);
    rows_left_ -= rows;
    return match_->Assemble(columns, rows, is_flat_);
  }

 private:
  // The rows in a batch: fewer if the rows are large, so that a batch takes about kBatchBytes.
  std::int64_t RowsOfBatch() const {
    constexpr std::int64_t kBatchBytes = 2 << 20;
    const std::unique_ptr<parquet::RowGroupMetaData> group = footer_->RowGroup(row_group_);
    double bytes = 1;
    for (const int leaf : leaves_)
      bytes += static_cast<double>(group->ColumnChunk(leaf)->total_uncompressed_size());
    const double fitting = kBatchBytes * static_cast<double>(group->num_rows()) / bytes;
    return static_cast<std::int64_t>(
        std::clamp(fitting, 16.0, static_cast<double>(BatchRowsFor(leaves_.size()))));
  }

  // Opens a FlatColumn for each column that allows one, and Arrow's decoder for the rest. Afterwards
  // `leaves_` holds only the leaves that Arrow decodes.
  void Start() {
    pages_ = OpenPages(file_, footer_);
    group_ = pages_->RowGroup(row_group_);
    const parquet::SchemaDescriptor& schema = *footer_->schema();
    std::vector<int> other_leaves;
    auto leaf = leaves_.begin();
    for (const int column : match_->needed()) {
      const auto is_own = [&] {
        return leaf != leaves_.end() &&
               schema.GetColumnRoot(*leaf) == schema.group_node()->field(column).get();
      };
      if (!is_own())
        Fail(ErrorCode::kCorrupt, "its column '{}' has no fields",
             schema.group_node()->field(column)->name());
      const DataType* type = match_->OnlyTypeOfColumn(column);
      const bool is_plain = type != nullptr && IsAsStored(*schema.Column(*leaf), *type, marks_);
      flat_.push_back(is_plain ? FlatColumn::Open(*group_, *leaf, *type, compact_) : nullptr);
      is_flat_.push_back(flat_.back() != nullptr);
      if (!flat_.back()) other_columns_.push_back(column);
      for (; is_own(); ++leaf) {
        if (!flat_.back()) other_leaves.push_back(*leaf);
      }
    }

    leaves_ = std::move(other_leaves);
    if (leaves_.empty()) return;
    decoder_.emplace(file_, footer_, row_group_, leaves_, batch_rows_, arrow::TimeUnit::MICRO);
    for (const int other : leaves_) {
      if (schema.Column(other)->physical_type() != parquet::Type::INT96) continue;
      const bool fine = NeedsNanoseconds(schema.group_node()->FieldIndex(*schema.GetColumnRoot(other)));
      CheckInt96(other, fine);
      if (fine && !fine_decoder_)
        fine_decoder_.emplace(file_, footer_, row_group_, leaves_, batch_rows_, arrow::TimeUnit::NANO);
    }
  }

  bool NeedsNanoseconds(int column) const { return HasNanoseconds(match_->TypeOfColumn(column)); }

  // Undoes the writer's calendar, zone and padding, as WriterMarks describes them.
  void RestoreMeaning(arrow::ArrayVector& columns) const {
    if (!match_->request().applies_writer_conventions) return;
    auto leaf = leaves_.begin();
    const auto restore = [&](const std::shared_ptr<arrow::Array>& values, const DataType* type,
                             const std::string& /*path*/) {
      const parquet::ColumnDescriptor& stored = *footer_->schema()->Column(*leaf++);
      return type != nullptr ? marks_.Restore(values, stored, *type) : values;
    };
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i] = MapLeaves(columns[i], &match_->TypeOfColumn(other_columns_[i]), "", restore);
  }

  // Replaces each column that needs nanoseconds with its second reading.
  void RefineNanoseconds(arrow::ArrayVector& columns) {
    if (!fine_decoder_) return;
    const std::shared_ptr<arrow::RecordBatch> fine = fine_decoder_->Next();
    for (int i = 0; i < fine->num_columns(); ++i) {
      if (NeedsNanoseconds(other_columns_[i])) columns[i] = fine->column(i);
    }
  }

  // Refuses an INT96 value that the chosen unit cannot hold. It checks the stored day and time of day,
  // because Arrow's microseconds are wrong for the negative time of day that Paimon stores before 1970.
  void CheckInt96(int leaf, bool as_nanoseconds) const {
    constexpr std::int64_t kJulianDayOf1970 = 2440588;
    constexpr std::int64_t kNanosPerDay = 86'400'000'000'000;
    const auto column = std::static_pointer_cast<parquet::Int96Reader>(group_->Column(leaf));
    std::vector<parquet::Int96> values(kBatchRows);
    std::vector<std::int16_t> levels(2 * kBatchRows);
    while (column->HasNext()) {
      std::int64_t count = 0;
      column->ReadBatch(kBatchRows, levels.data(), levels.data() + kBatchRows, values.data(), &count);
      for (const auto& [words] : std::span(values).first(count)) {
        const auto of_day = static_cast<std::int64_t>(std::uint64_t{words[1]} << 32 | words[0]);
        const Int128 time = Int128{words[2] - kJulianDayOf1970} * kNanosPerDay + of_day;
        const bool fits = as_nanoseconds ? time >= INT64_MIN && time <= INT64_MAX : of_day % 1000 == 0;
        if (fits) continue;
        Fail(ErrorCode::kCorrupt, "column '{}' has a value that would change if read {}",
             footer_->schema()->GetColumnRoot(leaf)->name(),
             as_nanoseconds ? "as TIMESTAMP(9), which holds the years 1677 to 2262"
                            : "without its nanoseconds, which only a column declared as TIMESTAMP(9) holds");
      }
    }
  }

  std::shared_ptr<const ColumnMatch> match_;
  InputFile file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  const WriterMarks marks_ = MarksOf(*footer_, *match_);
  int row_group_;
  std::vector<int> leaves_;
  const std::int64_t batch_rows_ = RowsOfBatch();
  std::int64_t rows_left_;
  bool compact_ = false;
  std::unique_ptr<parquet::ParquetFileReader> pages_;
  std::shared_ptr<parquet::RowGroupReader> group_;
  std::vector<std::unique_ptr<FlatColumn>> flat_;  // For each needed column. Null for one of other_columns_.
  std::vector<bool> is_flat_;
  std::vector<int> other_columns_;
  std::optional<Decoder> decoder_;
  std::optional<Decoder> fine_decoder_;
};

class ParquetReader final : public FileReader {
 public:
  ParquetReader(InputFile file, const std::shared_ptr<const ReadRequest>& request,
                const BoundsTest& may_match)
      : file_(std::move(file)),
        footer_(ReadFooter(file_)),
        match_(std::make_shared<ColumnMatch>(request, ColumnsOf(*footer_))) {
    UsePlainLists(*footer_);
    const parquet::SchemaDescriptor& schema = *footer_->schema();
    for (const int column : match_->needed()) {
      for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
        if (schema.GetColumnRoot(leaf) == schema.group_node()->field(column).get()) leaves_.push_back(leaf);
      }
    }

    std::int64_t rows = 0;
    for (int index = 0; index < footer_->num_row_groups(); ++index) {
      const std::unique_ptr<parquet::RowGroupMetaData> group = footer_->RowGroup(index);
      const std::int64_t first_row = rows;
      rows += group->num_rows();
      if (group->num_rows() == 0 ||
          (may_match && !may_match([&](int field) { return BoundsOf(*group, field); })))
        continue;
      Piece& piece = pieces_.emplace_back(index, first_row);
      for (const int leaf : leaves_) piece.ranges.push_back(RangeOf(*group->ColumnChunk(leaf)));
    }

    match_->CheckRowCount(rows);
    if (rows != footer_->num_rows())
      Fail(ErrorCode::kCorrupt, "its row groups have {} rows, but its footer says {}", rows,
           footer_->num_rows());
  }

  std::vector<std::int64_t> PieceSizes() const override {
    std::vector<std::int64_t> sizes;
    sizes.reserve(pieces_.size());
    for (const Piece& piece : pieces_) sizes.push_back(TotalLength(piece.ranges));
    return sizes;
  }

  std::int64_t FirstRow(std::size_t piece) const override { return pieces_[piece].first_row; }

  std::unique_ptr<RowSource> Load(std::size_t piece) const override {
    InputFile file = file_;
    file.Preload(pieces_[piece].ranges);
    return std::make_unique<RowGroupSource>(match_, std::move(file), footer_, pieces_[piece].row_group,
                                            leaves_);
  }

 private:
  struct Piece {
    int row_group;
    std::int64_t first_row;
    std::vector<ByteRange> ranges;
  };

  Bounds BoundsOf(const parquet::RowGroupMetaData& group, int field) const {
    if (match_->ColumnOf(field) < 0) return match_->BoundsOfMissing(field);
    const parquet::SchemaDescriptor& schema = *footer_->schema();
    const parquet::schema::Node& node = *schema.group_node()->field(match_->ColumnOf(field));
    if (node.is_group() || node.is_repeated()) return {};
    const std::shared_ptr<parquet::Statistics> statistics =
        group.ColumnChunk(schema.ColumnIndex(node))->statistics();
    if (!statistics) return {};
    const DataType& type = match_->TypeOf(field);
    Bounds bounds{.may_have_nan = type.is_floating()};
    if (statistics->HasNullCount()) {
      bounds.may_have_nulls = statistics->null_count() > 0;
      bounds.may_have_values = statistics->null_count() < group.num_rows();
    }

    std::shared_ptr<arrow::Scalar> min;
    std::shared_ptr<arrow::Scalar> max;
    if (statistics->HasMinMax() && IsAsStored(*statistics->descr(), type, marks_) &&
        parquet::arrow::StatisticsAsScalars(*statistics, &min, &max).ok()) {
      bounds.min = ConformBound(Unwrap(arrow::MakeArrayFromScalar(*min, 1)), type);
      bounds.max = ConformBound(Unwrap(arrow::MakeArrayFromScalar(*max, 1)), type);
    }
    return bounds;
  }

  InputFile file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<const ColumnMatch> match_;
  const WriterMarks marks_ = MarksOf(*footer_, *match_);
  std::vector<int> leaves_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::unique_ptr<FileReader> ParquetFormat::OpenReader(InputFile file,
                                                      std::shared_ptr<const ReadRequest> request,
                                                      const BoundsTest& may_match) const {
  return std::make_unique<ParquetReader>(std::move(file), request, may_match);
}

bool ParquetFormat::MayNeedWriterConventions(const InputFile& file, const std::vector<Field>& fields) const {
  InputFile copy = file;
  const std::shared_ptr<parquet::FileMetaData> footer = ReadFooter(copy);
  const WriterMarks marks(*footer);
  const std::vector<Field> declared = LeavesOf(fields);
  for (int leaf = 0; leaf < footer->num_columns(); ++leaf) {
    if (std::ranges::any_of(declared, [&](const Field& field) {
          return marks.Affect(*footer->schema()->Column(leaf), field.type);
        }))
      return true;
  }
  return false;
}

std::optional<std::int64_t> ParquetFormat::CountRows(const InputFile& file) const {
  InputFile copy = file;
  return ReadFooter(copy)->num_rows();
}

}  // namespace lochan

#include <arrow/api.h>
#include <orc/OrcFile.hh>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/format.h"
#include "format/conform.h"
#include "format/orc/file_tail.h"
#include "format/orc/orc_format.h"
#include "format/orc/orc_input.h"
#include "format/orc/orc_to_arrow.h"

namespace lochan {
namespace {

ByteRange Range(std::uint64_t offset, std::uint64_t length) {
  return {static_cast<std::int64_t>(offset), static_cast<std::int64_t>(length)};
}

template <typename Builder, typename Item>
std::shared_ptr<arrow::Array> Pair(const std::shared_ptr<arrow::DataType>& type, const Item& min,
                                   const Item& max) {
  Builder builder(type, arrow::default_memory_pool());
  Check(builder.Append(min));
  Check(builder.Append(max));
  return Unwrap(builder.Finish());
}

// The minimum and maximum as an array of two, or null if they are unknown. Timestamp statistics are not used:
// ORC rounds them, and in old files they have no zone.
std::shared_ptr<arrow::Array> MinAndMax(const orc::ColumnStatistics& statistics, orc::TypeKind kind) {
  const auto known = [](const auto* s) { return s != nullptr && s->hasMinimum() && s->hasMaximum(); };
  if (const auto* s = dynamic_cast<const orc::IntegerColumnStatistics*>(&statistics); known(s)) {
    return Pair<arrow::Int64Builder>(arrow::int64(), s->getMinimum(), s->getMaximum());
  }
  if (const auto* s = dynamic_cast<const orc::DoubleColumnStatistics*>(&statistics); known(s)) {
    return Pair<arrow::DoubleBuilder>(arrow::float64(), s->getMinimum(), s->getMaximum());
  }
  if (const auto* s = dynamic_cast<const orc::DateColumnStatistics*>(&statistics); known(s)) {
    return Pair<arrow::Date32Builder>(arrow::date32(), s->getMinimum(), s->getMaximum());
  }
  if (const auto* s = dynamic_cast<const orc::StringColumnStatistics*>(&statistics);
      known(s) && kind != orc::CHAR) {
    return Pair<arrow::BinaryBuilder>(arrow::binary(), s->getMinimum(), s->getMaximum());
  }
  return nullptr;
}

// Hive before 2.0 called the columns of every file `_col0`, `_col1` and so on.
void NameByPosition(const ReadRequest& request, std::vector<FileColumn>& columns) {
  if (request.field_ids) return;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name != Format("_col{}", i) || FindField(request.fields, columns[i].name) >= 0) return;
  }
  for (std::size_t i = 0; i < std::min(columns.size(), request.fields.size()); ++i)
    columns[i].name = request.fields[i].name;
}

class StripeSource final : public RowSource {
 public:
  StripeSource(std::shared_ptr<const ColumnMatch> match, std::unique_ptr<orc::Reader> reader,
               const orc::StripeInformation& stripe, const OrcMarks& marks)
      : match_(std::move(match)),
        marks_(match_->needed().empty() ? marks : marks.InZone(stripe.getWriterTimezone())),
        reader_(std::move(reader)),
        rows_left_(static_cast<std::int64_t>(stripe.getNumberOfRows())) {
    if (match_->needed().empty()) return;
    orc::RowReaderOptions options;
    options.range(stripe.getOffset(), stripe.getLength());
    options.include(std::list<std::uint64_t>(match_->needed().begin(), match_->needed().end()));
    rows_ = reader_->createRowReader(options);
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    if (rows_left_ <= 0) return nullptr;
    std::int64_t rows = std::min(rows_left_, BatchRowsFor(match_->needed().size()));
    arrow::ArrayVector columns;
    if (rows_) {
      if (!batch_) batch_ = rows_->createRowBatch(rows);
      if (!rows_->next(*batch_)) Fail(ErrorCode::kCorrupt, "a stripe has fewer rows than the footer says");
      rows = static_cast<std::int64_t>(batch_->numElements);
      const auto& root = dynamic_cast<const orc::StructVectorBatch&>(*batch_);
      for (std::size_t i = 0; i < root.fields.size(); ++i) {
        columns.push_back(OrcToArrow(*root.fields[i], *rows_->getSelectedType().getSubtype(i),
                                     &match_->TypeOfColumn(match_->needed()[i]), marks_));
      }
    }
    rows_left_ -= rows;
    return match_->Assemble(columns, rows);
  }

 private:
  std::shared_ptr<const ColumnMatch> match_;
  OrcMarks marks_;
  std::unique_ptr<orc::Reader> reader_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> batch_;
  std::int64_t rows_left_;
};

class OrcReader final : public FileReader {
 public:
  OrcReader(InputFile file, std::shared_ptr<const ReadRequest> request, const BoundsTest& may_match)
      : file_(std::move(file)) {
    const std::unique_ptr<orc::Reader> reader = ReadOrcFooter(file_);
    const orc::Type& root = reader->getType();
    if (root.getKind() != orc::STRUCT) Fail(ErrorCode::kCorrupt, "it holds {}, not rows", root.toString());
    std::vector<FileColumn> names;
    for (std::uint64_t i = 0; i < root.getSubtypeCount(); ++i)
      names.push_back({root.getFieldName(i), FieldIdOf(*root.getSubtype(i))});
    NameByPosition(*request, names);
    match_ = std::make_shared<ColumnMatch>(std::move(request), names);

    tail_ = reader->getSerializedFileTail();
    marks_.emplace(*reader, tail_, match_->request());
    tail_ = WithTimestampsAsInstants(std::move(tail_));

    const bool prune = may_match && reader->hasCorrectStatistics() &&
                       reader->getNumberOfStripeStatistics() == reader->getNumberOfStripes();
    std::uint64_t rows = 0;
    for (std::uint64_t stripe = 0; stripe < reader->getNumberOfStripes(); ++stripe) {
      const std::uint64_t first_row = rows;
      rows += reader->getStripe(stripe)->getNumberOfRows();
      if (prune) {
        const auto statistics = reader->getStripeStatistics(stripe, false);
        if (!may_match([&](int field) { return BoundsOf(root, *statistics, field); })) continue;
      }
      stripes_.push_back(stripe);
      first_rows_.push_back(static_cast<std::int64_t>(first_row));
      sizes_.push_back(
          static_cast<std::int64_t>(reader->getStripe(stripe)->getLength() * match_->needed().size() /
                                    std::max<std::size_t>(1, names.size())));
    }

    match_->CheckRowCount(static_cast<std::int64_t>(rows));
    if (rows != reader->getNumberOfRows())
      Fail(ErrorCode::kCorrupt, "its stripes have {} rows, but its footer says {}", rows,
           reader->getNumberOfRows());
  }

  std::vector<std::int64_t> PieceSizes() const override { return sizes_; }

  std::int64_t FirstRow(std::size_t piece) const override { return first_rows_[piece]; }

  std::unique_ptr<RowSource> Load(std::size_t piece) const override {
    auto input = std::make_unique<OrcInput>(file_);
    InputFile& file = input->file();
    orc::ReaderOptions options;
    options.setSerializedFileTail(tail_);
    std::unique_ptr<orc::Reader> reader = orc::createReader(std::move(input), options);
    const std::unique_ptr<orc::StripeInformation> stripe = reader->getStripe(stripes_[piece]);
    if (!match_->needed().empty()) {
      // Fetch the stripe's footer first, since it locates the streams. Then fetch the needed columns'
      // streams.
      const std::uint64_t data_start = stripe->getOffset() + stripe->getIndexLength();
      file.Preload({Range(data_start + stripe->getDataLength(), stripe->getFooterLength())});
      std::vector<ByteRange> ranges;
      for (std::uint64_t i = 0; i < stripe->getNumberOfStreams(); ++i) {
        const std::unique_ptr<orc::StreamInformation> stream = stripe->getStreamInformation(i);
        if (stream->getOffset() >= data_start && IsNeeded(reader->getType(), stream->getColumnId())) {
          ranges.push_back(Range(stream->getOffset(), stream->getLength()));
        }
      }
      file.Preload(std::move(ranges));
    }
    return std::make_unique<StripeSource>(match_, std::move(reader), *stripe, *marks_);
  }

 private:
  bool IsNeeded(const orc::Type& root, std::uint64_t id) const {
    return id == 0 || std::ranges::any_of(match_->needed(), [&](int column) {
             return id >= root.getSubtype(column)->getColumnId() &&
                    id <= root.getSubtype(column)->getMaximumColumnId();
           });
  }

  Bounds BoundsOf(const orc::Type& root, const orc::Statistics& stripe, int field) const {
    if (match_->ColumnOf(field) < 0) return match_->BoundsOfMissing(field);
    const orc::Type& column = *root.getSubtype(match_->ColumnOf(field));
    if (column.getColumnId() >= stripe.getNumberOfColumns()) return {};
    const orc::ColumnStatistics& statistics =
        *stripe.getColumnStatistics(static_cast<std::uint32_t>(column.getColumnId()));
    const DataType& type = match_->TypeOf(field);
    Bounds bounds{.may_have_nulls = statistics.hasNull(), .may_have_nan = type.is_floating()};
    if (type.kind == TypeKind::kChar && marks_->pads_text()) return bounds;
    if (std::shared_ptr<arrow::Array> range = MinAndMax(statistics, column.getKind())) {
      if (column.getKind() == orc::DATE) range = InGregorian(range, *marks_);
      bounds.min = ConformBound(range->Slice(0, 1), type);
      bounds.max = ConformBound(range->Slice(1, 1), type);
    }
    return bounds;
  }

  InputFile file_;
  std::shared_ptr<const ColumnMatch> match_;
  std::string tail_;
  std::optional<OrcMarks> marks_;
  std::vector<std::uint64_t> stripes_;
  std::vector<std::int64_t> first_rows_;
  std::vector<std::int64_t> sizes_;
};

}  // namespace

std::unique_ptr<FileReader> OrcFormat::OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                                  const BoundsTest& may_match) const {
  return std::make_unique<OrcReader>(std::move(file), std::move(request), may_match);
}

std::optional<std::int64_t> OrcFormat::CountRows(const InputFile& file) const {
  InputFile copy = file;
  return ReadOrcFooter(copy)->getNumberOfRows();
}

}  // namespace lochan

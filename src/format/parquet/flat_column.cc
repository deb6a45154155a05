#include "format/parquet/flat_column.h"

#include <arrow/api.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "base/arrow_status.h"
#include "schema/value.h"

namespace lochan {
namespace {

// Decodes `rows` rows. `read(most, levels, values)` reads up to `most` rows into the two buffers, and returns
// how many rows and how many non-null values it read.
template <typename T, typename Read>
std::shared_ptr<arrow::ArrayData> Decode(std::shared_ptr<arrow::DataType> type, std::int64_t rows,
                                         std::vector<std::int16_t>& levels, const Read& read) {
  const std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(rows * std::int64_t{sizeof(T)}));
  T* values = buffer->mutable_data_as<T>();
  levels.resize(rows);
  std::int64_t present = 0;
  for (std::int64_t done = 0; done < rows;) {
    const auto [more_rows, more_values] = read(rows - done, levels.data() + done, values + present);
    if (more_rows == 0) Fail(ErrorCode::kCorrupt, "a row group has fewer rows than the footer says");
    done += more_rows;
    present += more_values;
  }
  if (present == rows) return arrow::ArrayData::Make(std::move(type), rows, {nullptr, buffer}, 0);

  // The non-null values are packed at the front. Move each to its row, last first, so that none is
  // overwritten.
  if (std::ranges::count(levels, 1) != present) Fail(ErrorCode::kCorrupt, "a page has too few values");
  const std::shared_ptr<arrow::Buffer> valid = Unwrap(arrow::AllocateEmptyBitmap(rows));
  std::uint8_t* bits = valid->mutable_data();
  for (std::int64_t row = rows - 1, next = present; row >= 0; --row) {
    values[row] = levels[row] == 1 ? values[--next] : T();
    bits[row / 8] |= static_cast<std::uint8_t>((levels[row] == 1 ? 1 : 0) << row % 8);
  }
  return arrow::ArrayData::Make(std::move(type), rows, {valid, buffer}, rows - present);
}

template <typename Physical>
class Numbers final : public FlatColumn {
 public:
  Numbers(const std::shared_ptr<parquet::ColumnReader>& reader, std::shared_ptr<arrow::DataType> type)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(reader)),
        type_(std::move(type)) {}

  std::shared_ptr<arrow::Array> Next(std::int64_t rows) override {
    const auto data =
        Decode<T>(type_, rows, levels_, [this](std::int64_t most, std::int16_t* levels, T* values) {
          std::int64_t present = 0;
          const std::int64_t taken = reader_->ReadBatch(most, levels, nullptr, values, &present);
          return std::pair(taken, present);
        });
    if (type_->id() == arrow::Type::DECIMAL128) {
      const std::span<const T> narrow(data->template GetValues<T>(1), rows);
      data->buffers[1] = arrow::Buffer::FromVector(std::vector<Int128>(narrow.begin(), narrow.end()));
    }
    return arrow::MakeArray(data);
  }

 private:
  using T = Physical::c_type;

  std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
  std::shared_ptr<arrow::DataType> type_;
  std::vector<std::int16_t> levels_;
};

class Strings final : public FlatColumn {
 public:
  explicit Strings(const std::shared_ptr<parquet::ColumnReader>& reader)
      : reader_(std::static_pointer_cast<parquet::ByteArrayReader>(reader)) {}

  // The sizes are decoded as a column of numbers, in which a null row has 0. Their sums are the offsets.
  std::shared_ptr<arrow::Array> Next(std::int64_t rows) override {
    arrow::BufferBuilder text;
    const auto read = [&](std::int64_t most, std::int16_t* levels, std::int32_t* sizes) {
      words_.resize(std::max<std::size_t>(words_.size(), most));
      std::int64_t present = 0;
      const std::int64_t taken = reader_->ReadBatch(most, levels, nullptr, words_.data(), &present);
      std::int64_t bytes = 0;
      for (const parquet::ByteArray& word : std::span(words_).first(present)) bytes += word.len;
      if (bytes > INT32_MAX - text.length())
        Fail(ErrorCode::kUnsupported, "a few of its rows hold over 2 GiB in one column");
      Check(text.Reserve(bytes));
      std::uint8_t* next = text.mutable_data() + text.length();
      for (const parquet::ByteArray& word : std::span(words_).first(present)) {
        next = std::copy_n(word.ptr, word.len, next);
        *sizes++ = static_cast<std::int32_t>(word.len);
      }
      text.UnsafeAdvance(bytes);
      return std::pair(taken, present);
    };
    const auto data = Decode<std::int32_t>(arrow::utf8(), rows, levels_, read);
    std::vector<std::int32_t> ends(rows + 1);
    std::partial_sum(data->GetValues<std::int32_t>(1), data->GetValues<std::int32_t>(1) + rows,
                     ends.begin() + 1);
    data->buffers = {data->buffers[0], arrow::Buffer::FromVector(std::move(ends)), Unwrap(text.Finish())};
    return arrow::MakeArray(data);
  }

 private:
  std::shared_ptr<parquet::ByteArrayReader> reader_;
  std::vector<parquet::ByteArray> words_;  // They point into the page that is being read.
  std::vector<std::int16_t> levels_;
};

class DictionaryColumn final : public FlatColumn {
 public:
  explicit DictionaryColumn(const std::shared_ptr<parquet::ColumnReader>& reader)
      : reader_(std::static_pointer_cast<parquet::ByteArrayReader>(reader)) {}

  std::shared_ptr<arrow::Array> Next(std::int64_t rows) override {
    const auto read = [this](std::int64_t most, std::int16_t* levels, std::int32_t* numbers) {
      std::int64_t present = 0;
      const parquet::ByteArray* words = nullptr;
      std::int32_t count = 0;
      const std::int64_t taken =
          reader_->ReadBatchWithDictionary(most, levels, nullptr, numbers, &present, &words, &count);
      if (!dictionary_ && taken > 0) Keep(std::span(words, count));
      std::uint32_t highest = 0;
      for (const std::int32_t number : std::span(numbers, present))
        highest = std::max(highest, static_cast<std::uint32_t>(number));
      if (present > 0 && std::cmp_greater_equal(highest, count))
        Fail(ErrorCode::kCorrupt, "a page refers to a value that its dictionary lacks");
      return std::pair(taken, present);
    };
    const auto data =
        Decode<std::int32_t>(arrow::dictionary(arrow::int32(), arrow::utf8()), rows, levels_, read);
    data->dictionary = dictionary_;
    return arrow::MakeArray(data);
  }

 private:
  // A null row has the index 0, so the dictionary needs an entry even if all rows are null.
  void Keep(std::span<const parquet::ByteArray> words) {
    arrow::StringBuilder builder;
    for (const parquet::ByteArray& word : words) Check(builder.Append(std::string_view(word)));
    if (words.empty()) Check(builder.Append(""));
    dictionary_ = Unwrap(builder.Finish())->data();
  }

  std::shared_ptr<parquet::ByteArrayReader> reader_;
  std::shared_ptr<arrow::ArrayData> dictionary_;
  std::vector<std::int16_t> levels_;
};

bool StoresNumbersOf(const parquet::ColumnDescriptor& column, const DataType& type) {
  const parquet::LogicalType& logical = *column.logical_type();
  const parquet::Type::type physical = column.physical_type();
  const auto is_signed = [&](int bits) {
    return logical.is_none() || logical.Equals(*parquet::LogicalType::Int(bits, true));
  };
  switch (type.kind) {
    case TypeKind::kInt:
      return physical == parquet::Type::INT32 && is_signed(32);
    case TypeKind::kBigInt:
      return physical == parquet::Type::INT64 && is_signed(64);
    case TypeKind::kDouble:
      return physical == parquet::Type::DOUBLE;
    case TypeKind::kDate:
      return physical == parquet::Type::INT32 && logical.is_date();
    case TypeKind::kDecimal:
      return (physical == parquet::Type::INT32 || physical == parquet::Type::INT64) && logical.is_decimal() &&
             column.type_precision() == type.precision && column.type_scale() == type.scale;
    default:
      return false;
  }
}

// Opens a text column as a dictionary, or returns null. Each batch carries the whole dictionary, so a large
// dictionary would cost more than it saves.
std::unique_ptr<FlatColumn> OpenDictionaryColumn(parquet::RowGroupReader& group, int leaf) {
  constexpr std::int64_t kMostBytes = 16 << 10;
  const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group.metadata()->ColumnChunk(leaf);
  if (!chunk->has_dictionary_page() ||
      chunk->data_page_offset() - chunk->dictionary_page_offset() > kMostBytes)
    return nullptr;
  const auto reader = group.ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY);
  if (reader->GetExposedEncoding() != parquet::ExposedEncoding::DICTIONARY) return nullptr;
  return std::make_unique<DictionaryColumn>(reader);
}

}  // namespace

std::unique_ptr<FlatColumn> FlatColumn::Open(parquet::RowGroupReader& group, int leaf, const DataType& type,
                                             bool compact) {
  const parquet::SchemaDescriptor& schema = *group.metadata()->schema();
  const parquet::ColumnDescriptor& column = *schema.Column(leaf);
  if (schema.GetColumnRoot(leaf)->is_group() || column.max_repetition_level() > 0) return nullptr;
  if (type.is_text() && type.flavor != DataType::Flavor::kUuid && column.logical_type()->is_string()) {
    if (std::unique_ptr<FlatColumn> words = compact ? OpenDictionaryColumn(group, leaf) : nullptr)
      return words;
    return std::make_unique<Strings>(group.Column(leaf));
  }
  if (!StoresNumbersOf(column, type)) return nullptr;
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return std::make_unique<Numbers<parquet::Int32Type>>(group.Column(leaf), type.ToArrow());
    case parquet::Type::INT64:
      return std::make_unique<Numbers<parquet::Int64Type>>(group.Column(leaf),
                                                           compact && type.kind == TypeKind::kDecimal
                                                               ? arrow::decimal64(type.precision, type.scale)
                                                               : type.ToArrow());
    default:
      return std::make_unique<Numbers<parquet::DoubleType>>(group.Column(leaf), type.ToArrow());
  }
}

}  // namespace lochan

#include "format/parquet/chunk_encoder.h"

#include <arrow/api.h>
#include <arrow/util/compression.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "format/parquet/run_lengths.h"
#include "format/parquet/value_dictionary.h"
#include "schema/value.h"

namespace lochan {
namespace {

using parquet::ByteArray;
using parquet::Encoding;

template <typename T>
std::int64_t PlainSizeOf(const T& value) {
  if constexpr (std::is_same_v<T, ByteArray>) return std::int64_t{sizeof(value.len)} + value.len;
  return sizeof(T);
}

template <typename T>
void AppendPlain(std::span<const T> values, std::string& out) {
  if constexpr (std::is_same_v<T, bool>) {
    AppendBitPacked(std::vector<std::uint32_t>(values.begin(), values.end()), 1, out);
  } else if constexpr (std::is_same_v<T, ByteArray>) {
    std::size_t at = out.size();
    std::size_t end = at;
    for (const ByteArray& value : values) end += PlainSizeOf(value);
    out.resize(end);
    for (const ByteArray& value : values) {
      std::memcpy(out.data() + at, &value.len, sizeof(value.len));
      std::copy_n(value.ptr, value.len, out.data() + at + sizeof(value.len));
      at += PlainSizeOf(value);
    }
  } else {
    out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
}

template <typename Physical>
class ChunkEncoder {
 public:
  using T = Physical::c_type;

  // `value_at(row)` is called for the rows that are not null.
  ChunkEncoder(const parquet::ColumnDescriptor& column, const arrow::Array& rows,
               const parquet::WriterProperties& properties, const auto& value_at)
      : column_(column), rows_(rows), properties_(properties) {
    const std::int64_t count = rows.length() - rows.null_count();
    memory_ = Unwrap(arrow::AllocateBuffer(count * std::int64_t{sizeof(T)}));
    T* next = memory_->mutable_data_as<T>();
    values_ = std::span(next, count);
    if (rows.null_count() == 0) {
      for (std::int64_t row = 0; row < count; ++row) next[row] = value_at(row);
      return;
    }
    for (std::int64_t row = 0; row < rows.length(); ++row) {
      if (rows.IsValid(row)) *next++ = value_at(row);
    }
  }

  EncodedChunk Encode() && {
    const std::shared_ptr<parquet::CodecOptions> level = properties_.codec_options(column_.path());
    codec_ =
        parquet::GetCodec(properties_.compression(column_.path()), level ? *level : parquet::CodecOptions());
    if constexpr (!std::is_same_v<T, bool>) {
      if (!IsMostlyDistinct(rows_)) TryDictionary();
    }
    while (row_ < rows_.length()) AddPage();
    chunk_.statistics = Encoded(*statistics_);
    return std::move(chunk_);
  }

 private:
  // It is given up if it grows too large, or if the values do not occur twice on average.
  void TryDictionary() {
    std::vector<std::uint32_t> numbers(values_.size());
    std::size_t distinct = 0;
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      numbers[i] = dictionary_.NumberOf(values_[i]);
      if (numbers[i] < distinct) continue;
      bytes += PlainSizeOf(values_[i]);
      if (++distinct * 2 > values_.size() || bytes > properties_.dictionary_pagesize_limit()) return;
    }
    if (distinct == 0) return;
    numbers_ = std::move(numbers);
    std::string page;
    AppendPlain(dictionary_.values(), page);
    chunk_.dictionary.emplace(arrow::Buffer::FromString(std::move(page)), distinct, Encoding::PLAIN);
  }

  // The next page's rows, and how many of them are not null.
  std::pair<std::int64_t, std::size_t> MeasurePage() const {
    const std::int64_t most = std::min(rows_.length() - row_, properties_.max_rows_per_page());
    const bool has_nulls = rows_.null_count() > 0;
    const bool may_overflow = std::is_same_v<T, ByteArray> && !chunk_.dictionary;
    if (!has_nulls && !may_overflow) return {most, most};
    std::int64_t rows = 0;
    std::size_t present = 0;
    for (std::int64_t bytes = 0; rows < most && (!may_overflow || bytes < properties_.data_pagesize());
         ++rows) {
      if (!has_nulls || rows_.IsValid(row_ + rows)) bytes += PlainSizeOf(values_[value_ + present++]);
    }
    return {rows, present};
  }

  void AppendLevels(std::int64_t rows) {
    if (column_.max_definition_level() == 0) return;
    levels_.assign(rows, 1);
    for (std::int64_t row = 0; rows_.null_count() > 0 && row < rows; ++row)
      levels_[row] = rows_.IsValid(row_ + row) ? 1 : 0;
    page_.resize(sizeof(std::uint32_t));
    AppendRunLengths(levels_, 1, page_);
    const auto size = static_cast<std::uint32_t>(page_.size() - sizeof(std::uint32_t));
    std::memcpy(page_.data(), &size, sizeof(size));
  }

  // With a dictionary, each distinct value is compared only once.
  void AppendNumbers(std::size_t count, parquet::TypedStatistics<Physical>& statistics) {
    const std::span<const T> words = dictionary_.values();
    const std::span<const std::uint32_t> numbers = std::span(numbers_).subspan(value_, count);
    const int width = std::max(1, std::bit_width(words.size() - 1));
    page_ += static_cast<char>(width);
    AppendRunLengths(numbers, width, page_);

    std::vector<std::uint8_t> is_used(words.size());
    for (const std::uint32_t number : numbers) is_used[number] = 1;
    std::vector<T> used;
    for (std::size_t number = 0; number < words.size(); ++number) {
      if (is_used[number] != 0) used.push_back(words[number]);
    }
    statistics.Update(used.data(), std::ssize(used), 0);
  }

  void AddPage() {
    const auto [rows, present] = MeasurePage();
    const auto statistics = parquet::MakeStatistics<Physical>(&column_);
    statistics->IncrementNullCount(rows - static_cast<std::int64_t>(present));
    page_.clear();
    AppendLevels(rows);
    if (!chunk_.dictionary) {
      AppendPlain(values_.subspan(value_, present), page_);
      statistics->Update(values_.data() + value_, static_cast<std::int64_t>(present), 0);
    } else if constexpr (!std::is_same_v<T, bool>) {
      AppendNumbers(present, *statistics);
    }
    statistics_->Merge(*statistics);
    chunk_.pages.emplace_back(CompressedPage(), rows,
                              chunk_.dictionary ? Encoding::RLE_DICTIONARY : Encoding::PLAIN, Encoding::RLE,
                              Encoding::RLE, page_.size(), Encoded(*statistics), row_);
    row_ += rows;
    value_ += present;
  }

  std::shared_ptr<arrow::Buffer> CompressedPage() {
    if (!codec_) return arrow::Buffer::FromString(page_);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(page_.data());
    const std::int64_t most = codec_->MaxCompressedLen(std::ssize(page_), bytes);
    if (std::ssize(compressed_) < most) compressed_.resize(most);
    const std::int64_t size = Unwrap(codec_->Compress(std::ssize(page_), bytes, most, compressed_.data()));
    return arrow::Buffer::FromVector(std::vector(compressed_.begin(), compressed_.begin() + size));
  }

  parquet::EncodedStatistics Encoded(parquet::Statistics& statistics) const {
    parquet::EncodedStatistics encoded = statistics.Encode();
    encoded.ApplyStatSizeLimits(properties_.max_statistics_size(column_.path()));
    encoded.set_is_signed(column_.sort_order() == parquet::SortOrder::SIGNED);
    return encoded;
  }

  const parquet::ColumnDescriptor& column_;
  const arrow::Array& rows_;
  const parquet::WriterProperties& properties_;
  std::unique_ptr<arrow::Buffer> memory_;
  std::span<const T> values_;  // Without the nulls.
  std::unique_ptr<arrow::util::Codec> codec_;
  ValueDictionary<T> dictionary_;
  std::vector<std::uint32_t> numbers_;  // Of each value, in the dictionary.
  const std::shared_ptr<parquet::TypedStatistics<Physical>> statistics_ =
      parquet::MakeStatistics<Physical>(&column_);
  EncodedChunk chunk_;

  // Where the next page starts.
  std::int64_t row_ = 0;
  std::size_t value_ = 0;
  // Each page uses these anew.
  std::string page_;
  std::vector<std::uint8_t> compressed_;
  std::vector<std::uint32_t> levels_;
};

// `Held` is the type of the array's own values.
template <typename Physical, typename Held = Physical::c_type>
EncodedChunk EncodeNumbers(const parquet::ColumnDescriptor& column, const arrow::Array& values,
                           const parquet::WriterProperties& properties) {
  const auto* bytes = values.data()->GetValues<std::uint8_t>(1, values.offset() * std::int64_t{sizeof(Held)});
  return ChunkEncoder<Physical>(column, values, properties,
                                [bytes](std::int64_t row) {
                                  Held value = 0;
                                  std::memcpy(&value, bytes + row * std::int64_t{sizeof(Held)}, sizeof(Held));
                                  return static_cast<Physical::c_type>(value);
                                })
      .Encode();
}

EncodedChunk EncodeBooleans(const parquet::ColumnDescriptor& column, const arrow::Array& values,
                            const parquet::WriterProperties& properties) {
  const auto& flags = static_cast<const arrow::BooleanArray&>(values);
  return ChunkEncoder<parquet::BooleanType>(column, values, properties,
                                            [&](std::int64_t row) { return flags.Value(row); })
      .Encode();
}

EncodedChunk EncodeStrings(const parquet::ColumnDescriptor& column, const arrow::Array& values,
                           const parquet::WriterProperties& properties) {
  const auto& strings = static_cast<const arrow::BinaryArray&>(values);
  // The statistics take a null pointer for no value, and an array of empty strings may have no bytes.
  static constexpr std::uint8_t kNoBytes = 0;
  const std::uint8_t* bytes = strings.raw_data() != nullptr ? strings.raw_data() : &kNoBytes;
  const std::int32_t* ends = strings.raw_value_offsets();
  return ChunkEncoder<parquet::ByteArrayType>(
             column, values, properties,
             [=](std::int64_t row) { return ByteArray(ends[row + 1] - ends[row], bytes + ends[row]); })
      .Encode();
}

using EncodeFunction = decltype(&EncodeStrings);

EncodeFunction FindEncoder(const parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  using enum arrow::Type::type;
  using parquet::Int32Type;
  using parquet::Int64Type;
  const auto if_stored_as = [&](parquet::Type::type physical, EncodeFunction encode) {
    return column.physical_type() == physical ? encode : nullptr;
  };
  switch (type.id()) {
    case BOOL:
      return if_stored_as(parquet::Type::BOOLEAN, EncodeBooleans);
    case INT8:
      return if_stored_as(parquet::Type::INT32, EncodeNumbers<Int32Type, std::int8_t>);
    case INT16:
      return if_stored_as(parquet::Type::INT32, EncodeNumbers<Int32Type, std::int16_t>);
    case INT32:
    case DATE32:
      return if_stored_as(parquet::Type::INT32, EncodeNumbers<Int32Type>);
    case TIMESTAMP:
      if (static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::SECOND) return nullptr;
      [[fallthrough]];
    case INT64:
      return if_stored_as(parquet::Type::INT64, EncodeNumbers<Int64Type>);
    case DECIMAL128:
      if (column.physical_type() == parquet::Type::INT32) return EncodeNumbers<Int32Type, Int128>;
      return if_stored_as(parquet::Type::INT64, EncodeNumbers<Int64Type, Int128>);
    case FLOAT:
      return if_stored_as(parquet::Type::FLOAT, EncodeNumbers<parquet::FloatType>);
    case DOUBLE:
      return if_stored_as(parquet::Type::DOUBLE, EncodeNumbers<parquet::DoubleType>);
    case STRING:
    case BINARY:
      return if_stored_as(parquet::Type::BYTE_ARRAY, EncodeStrings);
    default:
      return nullptr;
  }
}

}  // namespace

bool CanEncode(const parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  return FindEncoder(column, type) != nullptr && column.sort_order() != parquet::SortOrder::UNKNOWN;
}

EncodedChunk EncodeChunk(const parquet::ColumnDescriptor& column, const arrow::Array& values,
                         const parquet::WriterProperties& properties) {
  if (values.null_count() > 0 && column.max_definition_level() == 0)
    Fail(ErrorCode::kInvalidArgument, "Column '{}' is NOT NULL, but a row has no value for it.",
         column.name());
  return FindEncoder(column, *values.type())(column, values, properties);
}

// A dictionary pays if each value occurs at least twice on average, and then a small random sample has
// repeats.
bool IsMostlyDistinct(const arrow::Array& values) {
  const int width = values.type()->byte_width();
  if (values.null_count() > 0 || (width <= 0 && !arrow::is_binary_like(values.type_id()))) return false;
  constexpr int kPairs = 8;  // The repeats to expect in the sample if each value occurs twice.
  const std::int64_t picks =
      std::min(values.length(), std::int64_t{4} * std::lround(std::sqrt(values.length())));

  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): equal rows should make equal files.
  std::vector<bool> picked(values.length());
  std::vector<std::size_t> hashes(std::bit_ceil(2 * static_cast<std::size_t>(picks)));  // 0 is a free slot.
  int rows = 0;
  int repeats = 0;
  for (std::int64_t pick = 0; pick < picks && repeats < kPairs; ++pick) {
    const std::int64_t row = static_cast<std::int64_t>(random()) % values.length();
    if (picked[row]) continue;
    picked[row] = true;
    ++rows;
    const std::size_t hash = std::hash<std::string_view>()(
        width > 0
            ? std::string_view(values.data()->GetValues<char>(1, (values.offset() + row) * width), width)
            : static_cast<const arrow::BinaryArray&>(values).GetView(row));
    std::size_t slot = hash % hashes.size();
    while (hashes[slot] != 0 && hashes[slot] != hash) slot = (slot + 1) % hashes.size();
    if (hashes[slot] != 0) ++repeats;
    hashes[slot] = hash;
  }
  return repeats < std::min(kPairs, (rows + 1) / 2);
}

}  // namespace lochan

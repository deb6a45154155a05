#include "format/orc/orc_to_arrow.h"

#include <arrow/api.h>
#include <arrow/util/bitmap_builders.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/field_ids.h"
#include "format/leaves.h"
#include "schema/value.h"

namespace lochan {
namespace {

std::int64_t LengthOf(const orc::ColumnVectorBatch& column) {
  return static_cast<std::int64_t>(column.numElements);
}

// Builds an array by calling `value(row)` for each row that is not null.
template <typename Builder, typename ValueOf>
std::shared_ptr<arrow::Array> Build(const orc::ColumnVectorBatch& column,
                                    const std::shared_ptr<arrow::DataType>& type, const ValueOf& value) {
  Builder builder(type, arrow::default_memory_pool());
  Check(builder.Reserve(LengthOf(column)));
  for (std::uint64_t row = 0; row < column.numElements; ++row) {
    if (column.hasNulls && column.notNull[row] == 0) {
      builder.UnsafeAppendNull();
    } else if constexpr (std::is_base_of_v<arrow::BinaryBuilder, Builder>) {
      Check(builder.Append(value(row)));
    } else {
      builder.UnsafeAppend(value(row));
    }
  }
  return Unwrap(builder.Finish());
}

template <typename Builder, typename Batch = orc::LongVectorBatch>
std::shared_ptr<arrow::Array> Numbers(const orc::ColumnVectorBatch& column,
                                      const std::shared_ptr<arrow::DataType>& type) {
  const auto& values = dynamic_cast<const Batch&>(column).data;
  return Build<Builder>(column, type,
                        [&](std::uint64_t row) { return static_cast<Builder::value_type>(values[row]); });
}

std::shared_ptr<arrow::Array> Strings(const orc::ColumnVectorBatch& column, orc::TypeKind kind,
                                      bool is_padded) {
  const auto& strings = dynamic_cast<const orc::StringVectorBatch&>(column);
  const auto value = [&](std::uint64_t row) {
    const std::string_view text(strings.data[row], strings.length[row]);
    return is_padded ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
  };
  if (kind == orc::BINARY) return Build<arrow::BinaryBuilder>(column, arrow::binary(), value);
  return Build<arrow::StringBuilder>(column, arrow::utf8(), value);
}

std::shared_ptr<arrow::Array> Decimals(const orc::ColumnVectorBatch& column) {
  if (const auto* small = dynamic_cast<const orc::Decimal64VectorBatch*>(&column)) {
    return Build<arrow::Decimal128Builder>(
        column, arrow::decimal128(small->precision, small->scale),
        [&](std::uint64_t row) { return arrow::Decimal128(small->values[row]); });
  }
  const auto& large = dynamic_cast<const orc::Decimal128VectorBatch&>(column);
  return Build<arrow::Decimal128Builder>(
      column, arrow::decimal128(large.precision > 0 ? large.precision : 38, large.scale),
      [&](std::uint64_t row) {
        return arrow::Decimal128(large.values[row].getHighBits(), large.values[row].getLowBits());
      });
}

std::shared_ptr<arrow::Array> Timestamps(const orc::ColumnVectorBatch& column, const orc::Type& stored,
                                         const DataType* wanted, const OrcMarks& marks) {
  const DataType type =
      wanted != nullptr && wanted->is_timestamp() ? *wanted : DataType{TypeKind::kTimestamp, 6};
  const auto per_second = static_cast<std::int64_t>(PowerOfTen(type.stored_digits()));
  const std::int64_t nanos_each = 1'000'000'000 / per_second;
  const auto& times = dynamic_cast<const orc::TimestampVectorBatch&>(column);
  const bool is_as_stored = marks.IsAsStored(stored);
  return Build<arrow::TimestampBuilder>(column, type.ToArrow(), [&](std::uint64_t row) {
    // Clamp, so that adding a zone's offset cannot overflow. No timestamp type reaches that far, so a clamped
    // value is still refused below.
    constexpr std::int64_t kFar = std::int64_t{1} << 60;
    std::int64_t seconds = std::clamp(times.data[row], -kFar, kFar);
    if (!is_as_stored)
      seconds = marks.Restore(stored, seconds, times.nanoseconds[row], type.kind == TypeKind::kTimestampLtz);
    const Int128 units = Int128{seconds} * per_second + times.nanoseconds[row] / nanos_each;
    if (times.nanoseconds[row] % nanos_each != 0 || units < INT64_MIN || units > INT64_MAX) {
      Fail(ErrorCode::kCorrupt, "it has a timestamp that would change if read as {}", type.ToString());
    }
    return static_cast<std::int64_t>(units);
  });
}

std::shared_ptr<arrow::Buffer> Validity(const orc::ColumnVectorBatch& column) {
  if (!column.hasNulls) return nullptr;
  return Unwrap(arrow::internal::BytesToBits(
      {reinterpret_cast<const std::uint8_t*>(column.notNull.data()), column.numElements}));
}

std::shared_ptr<arrow::Buffer> Offsets(const orc::DataBuffer<std::int64_t>& offsets, std::uint64_t rows) {
  return arrow::Buffer::FromVector(
      rows == 0 ? std::vector<std::int32_t>(1)
                : std::vector<std::int32_t>(offsets.data(), offsets.data() + rows + 1));
}

// Converts a child of a list or map. If the batch has no entries, ORC leaves the previous batch's values in
// the child, so it is cleared first.
std::shared_ptr<arrow::Array> Entries(orc::ColumnVectorBatch& child,
                                      const orc::DataBuffer<std::int64_t>& offsets, std::uint64_t rows,
                                      const orc::Type& type, const DataType* parent, std::size_t position,
                                      const OrcMarks& marks) {
  if (rows == 0 || offsets[rows] == 0) child.clear();
  const bool known = parent != nullptr && position < parent->children.size();
  return OrcToArrow(child, *type.getSubtype(position), known ? &parent->children[position].type : nullptr,
                    marks);
}

std::shared_ptr<arrow::Array> StructArray(const orc::ColumnVectorBatch& column, const orc::Type& type,
                                          const DataType* wanted, const OrcMarks& marks) {
  const auto& rows = dynamic_cast<const orc::StructVectorBatch&>(column);
  arrow::ArrayVector children;
  arrow::FieldVector fields;
  for (std::uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    int found = wanted != nullptr ? FindField(wanted->children, type.getFieldName(i)) : -1;
    if (const std::int32_t id = FieldIdOf(*type.getSubtype(i)); wanted != nullptr && id >= 0) {
      const auto same = std::ranges::find(wanted->children, id, &Field::id);
      if (same != wanted->children.end()) found = static_cast<int>(same - wanted->children.begin());
    }
    children.push_back(OrcToArrow(*rows.fields[i], *type.getSubtype(i),
                                  found >= 0 ? &wanted->children[found].type : nullptr, marks));
    fields.push_back(arrow::field(
        type.getFieldName(i), children.back()->type(),
        arrow::key_value_metadata({kFieldIdKey}, {std::to_string(FieldIdOf(*type.getSubtype(i)))})));
  }
  return std::make_shared<arrow::StructArray>(arrow::struct_(fields), LengthOf(column), children,
                                              Validity(column));
}

}  // namespace

std::shared_ptr<arrow::Array> OrcToArrow(const orc::ColumnVectorBatch& column, const orc::Type& type,
                                         const DataType* wanted, const OrcMarks& marks) {
  const std::uint64_t rows = column.numElements;
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return Numbers<arrow::BooleanBuilder>(column, arrow::boolean());
    case orc::BYTE:
      return Numbers<arrow::Int8Builder>(column, arrow::int8());
    case orc::SHORT:
      return Numbers<arrow::Int16Builder>(column, arrow::int16());
    case orc::INT:
      return Numbers<arrow::Int32Builder>(column, arrow::int32());
    case orc::LONG:
      if (marks.is_ntz(type) && wanted != nullptr && !wanted->is_integer())
        return Numbers<arrow::TimestampBuilder>(column, arrow::timestamp(arrow::TimeUnit::MICRO));
      return Numbers<arrow::Int64Builder>(column, arrow::int64());
    case orc::DATE:
      return InGregorian(Numbers<arrow::Date32Builder>(column, arrow::date32()), marks);
    case orc::FLOAT:
      return Numbers<arrow::FloatBuilder, orc::DoubleVectorBatch>(column, arrow::float32());
    case orc::DOUBLE:
      return Numbers<arrow::DoubleBuilder, orc::DoubleVectorBatch>(column, arrow::float64());
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
    case orc::BINARY:
      return Strings(column, type.getKind(),
                     type.getKind() == orc::CHAR ||
                         (marks.pads_text() && wanted != nullptr && wanted->kind == TypeKind::kChar));
    case orc::DECIMAL:
      return Decimals(column);
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT:
      return Timestamps(column, type, wanted, marks);
    case orc::STRUCT:
      return StructArray(column, type, wanted, marks);
    case orc::LIST: {
      const auto& list = dynamic_cast<const orc::ListVectorBatch&>(column);
      const auto elements = Entries(*list.elements, list.offsets, rows, type, wanted, 0, marks);
      return std::make_shared<arrow::ListArray>(arrow::list(elements->type()), LengthOf(column),
                                                Offsets(list.offsets, rows), elements, Validity(column));
    }
    case orc::MAP: {
      const auto& map = dynamic_cast<const orc::MapVectorBatch&>(column);
      const auto keys = Entries(*map.keys, map.offsets, rows, type, wanted, 0, marks);
      const auto values = Entries(*map.elements, map.offsets, rows, type, wanted, 1, marks);
      if (keys->null_count() > 0) Fail(ErrorCode::kUnsupported, "it has a map with a null key.");
      return std::make_shared<arrow::MapArray>(arrow::map(keys->type(), values->type()), LengthOf(column),
                                               Offsets(map.offsets, rows), keys, values, Validity(column));
    }
    default:
      Fail(ErrorCode::kUnsupported, "lochan cannot read the ORC type {}.", type.toString());
  }
}

std::shared_ptr<arrow::Array> InGregorian(const std::shared_ptr<arrow::Array>& dates, const OrcMarks& marks) {
  if (!marks.is_julian()) return dates;
  return MoveTimes(*dates, std::bind_front(&WriterClock::Gregorian, WriterClock{.is_julian = true}));
}

std::int32_t FieldIdOf(const orc::Type& type) {
  constexpr const char* kKey = "iceberg.id";
  return type.hasAttributeKey(kKey) ? ParseNumber<std::int32_t>(type.getAttributeValue(kKey)).value_or(-1)
                                    : -1;
}

}  // namespace lochan

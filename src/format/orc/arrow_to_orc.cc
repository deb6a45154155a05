#include "format/orc/arrow_to_orc.h"

#include <arrow/api.h>

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "schema/value.h"

namespace lochan {
namespace {

using enum TypeKind;
using RowNumbers = std::vector<std::int64_t>;

// Stands for a row whose parent is null. ORC wants the children of a null struct to be null too.
constexpr std::int64_t kAbsent = -1;

template <typename Batch, typename Set>
void FillEach(const RowNumbers& rows, orc::ColumnVectorBatch& column, const Set& set) {
  auto& batch = dynamic_cast<Batch&>(column);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kAbsent) set(batch, i, rows[i]);
  }
}

template <typename Number, typename Batch = orc::LongVectorBatch>
void FillNumbers(const arrow::Array& values, const RowNumbers& rows, orc::ColumnVectorBatch& column) {
  const Number* numbers = values.data()->GetValues<Number>(1);
  FillEach<Batch>(rows, column,
                  [&](Batch& batch, std::size_t i, std::int64_t row) { batch.data[i] = +numbers[row]; });
}

void FillDecimals(const arrow::Decimal128Array& values, const RowNumbers& rows,
                  orc::ColumnVectorBatch& column) {
  if (dynamic_cast<orc::Decimal64VectorBatch*>(&column) != nullptr) {
    return FillEach<orc::Decimal64VectorBatch>(
        rows, column, [&](auto& batch, std::size_t i, std::int64_t row) {
          batch.values[i] = static_cast<std::int64_t>(arrow::Decimal128(values.GetValue(row)).low_bits());
        });
  }
  FillEach<orc::Decimal128VectorBatch>(rows, column, [&](auto& batch, std::size_t i, std::int64_t row) {
    const arrow::Decimal128 value(values.GetValue(row));
    batch.values[i] = orc::Int128(value.high_bits(), value.low_bits());
  });
}

void FillTimestamps(const arrow::TimestampArray& values, const DataType& type, const RowNumbers& rows,
                    orc::ColumnVectorBatch& column) {
  const auto per_second = static_cast<std::int64_t>(PowerOfTen(type.stored_digits()));
  FillEach<orc::TimestampVectorBatch>(rows, column, [&](auto& batch, std::size_t i, std::int64_t row) {
    batch.data[i] = FloorDivide(values.Value(row), per_second);
    batch.nanoseconds[i] =
        (values.Value(row) % per_second + per_second) % per_second * (1'000'000'000 / per_second);
    // ORC would store a fractional time in the last second of 1969 as one in the first second of 1970.
    if (batch.data[i] == -1 && batch.nanoseconds[i] > 999'999) {
      Fail(ErrorCode::kUnsupported,
           "ORC cannot store a timestamp inside the last second of 1969. Round it to a whole second, or use "
           "Parquet.");
    }
  });
}

// Sets `offsets` and gives the rows of the list's entries.
RowNumbers Entries(const arrow::ListArray& list, const RowNumbers& rows,
                   orc::DataBuffer<std::int64_t>& offsets) {
  RowNumbers entries;
  offsets[0] = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kAbsent) {
      for (std::int64_t entry = list.value_offset(rows[i]); entry < list.value_offset(rows[i] + 1); ++entry)
        entries.push_back(entry);
    }
    offsets[i + 1] = std::ssize(entries);
  }
  return entries;
}

void Fill(const arrow::Array& values, const DataType& type, RowNumbers rows, orc::ColumnVectorBatch& column) {
  column.resize(rows.size());
  column.numElements = rows.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kAbsent && values.IsNull(rows[i])) rows[i] = kAbsent;
    column.notNull[i] = rows[i] != kAbsent ? 1 : 0;
  }
  column.hasNulls = std::ranges::contains(rows, kAbsent);
  switch (type.kind) {
    case kBoolean:
      return FillEach<orc::LongVectorBatch>(rows, column, [&](auto& batch, std::size_t i, std::int64_t row) {
        batch.data[i] = static_cast<const arrow::BooleanArray&>(values).Value(row) ? 1 : 0;
      });
    case kTinyInt:
      return FillNumbers<std::int8_t>(values, rows, column);
    case kSmallInt:
      return FillNumbers<std::int16_t>(values, rows, column);
    case kInt:
    case kDate:
    case kTime:
      return FillNumbers<std::int32_t>(values, rows, column);
    case kBigInt:
      return FillNumbers<std::int64_t>(values, rows, column);
    case kFloat:
      return FillNumbers<float, orc::DoubleVectorBatch>(values, rows, column);
    case kDouble:
      return FillNumbers<double, orc::DoubleVectorBatch>(values, rows, column);
    case kDecimal:
      return FillDecimals(static_cast<const arrow::Decimal128Array&>(values), rows, column);
    case kTimestamp:
    case kTimestampLtz:
      return FillTimestamps(static_cast<const arrow::TimestampArray&>(values), type, rows, column);
    case kChar:
    case kVarChar:
    case kBinary:
    case kVarBinary:
      return FillEach<orc::StringVectorBatch>(
          rows, column, [&](auto& batch, std::size_t i, std::int64_t row) {
            const std::string_view text = static_cast<const arrow::BinaryArray&>(values).GetView(row);
            batch.data[i] = const_cast<char*>(text.empty() ? "" : text.data());
            batch.length[i] = std::ssize(text);
          });
    case kArray: {
      const auto& list = static_cast<const arrow::ListArray&>(values);
      auto& batch = dynamic_cast<orc::ListVectorBatch&>(column);
      return Fill(*list.values(), type.children[0].type, Entries(list, rows, batch.offsets), *batch.elements);
    }
    case kMap: {
      const auto& map = static_cast<const arrow::MapArray&>(values);
      auto& batch = dynamic_cast<orc::MapVectorBatch&>(column);
      const RowNumbers entries = Entries(map, rows, batch.offsets);
      Fill(*map.keys(), type.children[0].type, entries, *batch.keys);
      return Fill(*map.items(), type.children[1].type, entries, *batch.elements);
    }
    case kRow:
      for (int i = 0; i < std::ssize(type.children); ++i) {
        Fill(*static_cast<const arrow::StructArray&>(values).field(i), type.children[i].type, rows,
             *dynamic_cast<orc::StructVectorBatch&>(column).fields[i]);
      }
  }
}

}  // namespace

std::unique_ptr<orc::Type> ToOrcType(const DataType& type) {
  switch (type.kind) {
    case kBoolean:
      return orc::createPrimitiveType(orc::BOOLEAN);
    case kTinyInt:
      return orc::createPrimitiveType(orc::BYTE);
    case kSmallInt:
      return orc::createPrimitiveType(orc::SHORT);
    case kInt:
    case kTime:
      return orc::createPrimitiveType(orc::INT);
    case kBigInt:
      return orc::createPrimitiveType(orc::LONG);
    case kFloat:
      return orc::createPrimitiveType(orc::FLOAT);
    case kDouble:
      return orc::createPrimitiveType(orc::DOUBLE);
    case kDecimal:
      return orc::createDecimalType(type.precision, type.scale);
    case kChar:
    case kVarChar:
      return orc::createPrimitiveType(orc::STRING);
    case kBinary:
    case kVarBinary:
      return orc::createPrimitiveType(orc::BINARY);
    case kDate:
      return orc::createPrimitiveType(orc::DATE);
    case kTimestamp:
      return orc::createPrimitiveType(orc::TIMESTAMP);
    case kTimestampLtz:
      return orc::createPrimitiveType(orc::TIMESTAMP_INSTANT);
    case kArray:
      return orc::createListType(ToOrcType(type.children[0].type));
    case kMap:
      return orc::createMapType(ToOrcType(type.children[0].type), ToOrcType(type.children[1].type));
    case kRow:
      break;
  }
  std::unique_ptr<orc::Type> row = orc::createStructType();
  for (const Field& field : type.children) row->addStructField(field.name, ToOrcType(field.type));
  return row;
}

void ArrowToOrc(const arrow::Array& values, const DataType& type, orc::ColumnVectorBatch& column) {
  RowNumbers rows(values.length());
  std::ranges::iota(rows, 0);
  Fill(values, type, std::move(rows), column);
}

}  // namespace lochan

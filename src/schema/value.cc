#include "schema/value.h"

#include <arrow/api.h>

#include <cmath>
#include <cstring>

#include "base/arrow_status.h"

namespace lochan {
namespace {

template <typename Number>
std::int64_t IntegerAt(const arrow::Array& array, std::int64_t row) {
  return array.data()->GetValues<Number>(1)[row];
}

template <typename Builder>
void AppendInteger(arrow::ArrayBuilder& builder, const Value& value) {
  Check(
      static_cast<Builder&>(builder).Append(static_cast<Builder::value_type>(std::get<std::int64_t>(value))));
}

}  // namespace

std::weak_ordering Compare(const Value& a, const Value& b) {
  if (a.index() != b.index()) return a.index() <=> b.index();
  if (const auto* x = std::get_if<std::int64_t>(&a)) return *x <=> std::get<std::int64_t>(b);
  if (const auto* x = std::get_if<std::string>(&a)) return *x <=> std::get<std::string>(b);
  if (const auto* x = std::get_if<Int128>(&a)) return *x <=> std::get<Int128>(b);
  if (const auto* x = std::get_if<double>(&a)) {
    const double y = std::get<double>(b);
    if (std::isnan(*x) || std::isnan(y)) return std::isnan(*x) <=> std::isnan(y);
    return std::weak_order(*x, y);
  }
  return std::weak_ordering::equivalent;
}

Value ValueAt(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return {};
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return std::int64_t{static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 0};
    case arrow::Type::INT8:
      return IntegerAt<std::int8_t>(array, row);
    case arrow::Type::INT16:
      return IntegerAt<std::int16_t>(array, row);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
    case arrow::Type::TIME32:
      return IntegerAt<std::int32_t>(array, row);
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return IntegerAt<std::int64_t>(array, row);
    case arrow::Type::FLOAT:
      return double{array.data()->GetValues<float>(1)[row]};
    case arrow::Type::DOUBLE:
      return array.data()->GetValues<double>(1)[row];
    case arrow::Type::DECIMAL128: {
      Int128 unscaled = 0;
      std::memcpy(&unscaled, static_cast<const arrow::Decimal128Array&>(array).GetValue(row),
                  sizeof(unscaled));
      return unscaled;
    }
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(array).GetString(row);
    default:
      Fail(ErrorCode::kUnsupported, "A single value of type {} cannot be used here.",
           array.type()->ToString());
  }
}

void AppendValue(arrow::ArrayBuilder& builder, const Value& value) {
  if (IsNull(value)) return Check(builder.AppendNull());
  switch (builder.type()->id()) {
    case arrow::Type::BOOL:
      return AppendInteger<arrow::BooleanBuilder>(builder, value);
    case arrow::Type::INT8:
      return AppendInteger<arrow::Int8Builder>(builder, value);
    case arrow::Type::INT16:
      return AppendInteger<arrow::Int16Builder>(builder, value);
    case arrow::Type::INT32:
      return AppendInteger<arrow::Int32Builder>(builder, value);
    case arrow::Type::INT64:
      return AppendInteger<arrow::Int64Builder>(builder, value);
    case arrow::Type::DATE32:
      return AppendInteger<arrow::Date32Builder>(builder, value);
    case arrow::Type::TIME32:
      return AppendInteger<arrow::Time32Builder>(builder, value);
    case arrow::Type::TIME64:
      return AppendInteger<arrow::Time64Builder>(builder, value);
    case arrow::Type::TIMESTAMP:
      return AppendInteger<arrow::TimestampBuilder>(builder, value);
    case arrow::Type::FLOAT:
      return Check(
          static_cast<arrow::FloatBuilder&>(builder).Append(static_cast<float>(std::get<double>(value))));
    case arrow::Type::DOUBLE:
      return Check(static_cast<arrow::DoubleBuilder&>(builder).Append(std::get<double>(value)));
    case arrow::Type::DECIMAL128:
      return Check(static_cast<arrow::Decimal128Builder&>(builder).Append(
          reinterpret_cast<const std::uint8_t*>(&std::get<Int128>(value))));
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return Check(static_cast<arrow::BinaryBuilder&>(builder).Append(std::get<std::string>(value)));
    default:
      Fail(ErrorCode::kUnsupported, "A single value of type {} cannot be used here.",
           builder.type()->ToString());
  }
}

std::shared_ptr<arrow::Array> RepeatValue(const DataType& type, const Value& value, std::int64_t count) {
  if (IsNull(value)) return Unwrap(arrow::MakeArrayOfNull(type.ToArrow(), count));
  const auto builder = Unwrap(arrow::MakeBuilder(type.ToArrow()));
  AppendValue(*builder, value);
  return Unwrap(arrow::MakeArrayFromScalar(*Unwrap(Unwrap(builder->Finish())->GetScalar(0)), count));
}

std::string ToBigEndian(Int128 value) {
  std::string bytes;
  do {
    bytes.insert(bytes.begin(), static_cast<char>(value & 0xFF));
    value >>= 8;
  } while (value != ((bytes[0] & 0x80) != 0 ? -1 : 0));
  return bytes;
}

Int128 FromBigEndian(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > 16)
    Fail(ErrorCode::kCorrupt, "it holds a decimal of {} bytes", bytes.size());
  Int128 value = (bytes[0] & 0x80) != 0 ? -1 : 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

Int128 PowerOfTen(int exponent) {
  Int128 result = 1;
  while (exponent-- > 0) result *= 10;
  return result;
}

}  // namespace lochan

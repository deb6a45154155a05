#include "table/paimon/read/evolve.h"

#include <arrow/api.h>

#include <algorithm>
#include <cmath>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/conform.h"
#include "schema/value_text.h"

namespace lochan::paimon {
namespace {

using enum TypeKind;

constexpr std::int64_t kMillisPerDay = 86'400'000;

[[noreturn]] void Refuse(const DataType& from, const DataType& to) {
  Fail(ErrorCode::kUnsupported, "a column was changed from {} to {}, which lochan cannot follow.",
       from.ToString(), to.ToString());
}

bool IsNumber(const DataType& type) {
  return type.is_integer() || type.is_floating() || type.kind == kDecimal;
}
bool IsString(const DataType& type) { return type.is_text() || type.is_bytes(); }

// Rounds half up. Null if it does not fit.
Value ToDecimal(const std::string& text, const DataType& to) {
  arrow::Decimal256 value;
  std::int32_t precision = 0;
  std::int32_t scale = 0;
  if (!arrow::Decimal256::FromString(text, &value, &precision, &scale).ok()) {
    const std::optional<double> number = ParseNumber<double>(text);
    if (!number) Fail(ErrorCode::kCorrupt, "it holds {}, which is no {}", Excerpt(text), to.ToString());
    return {};
  }
  if (value != 0 && precision - scale > to.precision - to.scale &&
      !value.FitsInPrecision(std::clamp(to.precision - to.scale + scale, 1, 76)))
    return {};
  if (scale - to.scale > 76) return Int128{0};
  value = scale > to.scale ? value.ReduceScaleBy(scale - to.scale) : value.IncreaseScaleBy(to.scale - scale);
  if (!value.FitsInPrecision(to.precision)) return {};
  Int128 unscaled = 0;
  std::memcpy(&unscaled, value.native_endian_bytes(), sizeof(unscaled));
  return unscaled;
}

// As in Java: a fraction is cut off, a float saturates, and an integer that is too wide wraps around.
std::int64_t ToInteger(const Value& value, const DataType& from, const DataType& to) {
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return static_cast<std::int64_t>(*unscaled / PowerOfTen(from.scale));
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr) return std::get<std::int64_t>(value);
  const std::int64_t max = to.kind == kBigInt ? INT64_MAX : INT32_MAX;
  if (std::isnan(*real)) return 0;
  if (std::abs(*real) < static_cast<double>(max) + 1) return static_cast<std::int64_t>(*real);
  return *real > 0 ? max : -max - 1;
}

Value CastNumber(const Value& value, const DataType& from, const DataType& to) {
  if (to.kind == kBoolean) return std::int64_t{ToInteger(value, from, {kBigInt}) != 0 ? 1 : 0};
  if (to.is_integer()) return ToInteger(value, from, to);
  const DataType exact = from.kind == kDecimal ? from : DataType{from.is_floating() ? kDouble : kBigInt};
  if (to.kind == kDecimal) return ToDecimal(FormatValue(exact, value), to);
  return from.is_floating() ? value : Value(ParseNumber<double>(FormatValue(exact, value)).value());
}

Value CastTime(std::int64_t value, const DataType& from, const DataType& to) {
  const Int128 nanos = from.kind == kDate ? Int128{value} * kMillisPerDay * 1'000'000
                                          : Int128{value} * PowerOfTen(9 - from.stored_digits());
  const auto floor = [&](Int128 unit) { return nanos / unit - (nanos % unit < 0 ? 1 : 0); };
  const Int128 days = floor(Int128{kMillisPerDay} * 1'000'000);
  if (to.kind == kDate) return static_cast<std::int64_t>(days);
  if (to.kind == kTime) return static_cast<std::int64_t>(floor(1'000'000) - days * kMillisPerDay);
  const Int128 time = floor(PowerOfTen(9 - to.precision)) * PowerOfTen(to.stored_digits() - to.precision);
  if (time < INT64_MIN || time > INT64_MAX)
    Fail(ErrorCode::kCorrupt, "it holds {}, which is no {}", FormatValue(from, value), to.ToString());
  return static_cast<std::int64_t>(time);
}

Value CastText(const std::string& text, const DataType& to) {
  const std::string trimmed(Trim(text));
  if (to.kind == kDecimal) return ToDecimal(trimmed, to);
  if (to.is_floating() && ParseNumber<double>(trimmed)) return *ParseNumber<double>(trimmed);
  if (std::optional<Value> value = ParseValue(to, trimmed)) return std::move(*value);
  const DataType finest{kTimestamp, 9};
  const std::optional<Value> time =
      to.is_timestamp() || to.kind == kDate ? ParseValue(finest, trimmed) : std::nullopt;
  if (time) return CastTime(std::get<std::int64_t>(*time), finest, to);
  if (to.is_integer() && ParseNumber<double>(trimmed) && !trimmed.contains('e') && trimmed.contains('.'))
    return CastText(trimmed.substr(0, trimmed.find('.')), to);
  Fail(ErrorCode::kCorrupt, "it holds {}, which is no {}", Excerpt(text), to.ToString());
}

// Cuts to the type's length, and pads to a fixed one.
std::string ToLength(std::string text, const DataType& to) {
  std::size_t length = 0;
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    if (to.is_text() && (text[end] & 0xC0) == 0x80) continue;
    if (std::cmp_equal(length, to.precision)) break;
    ++length;
  }
  text.resize(end);
  if (to.kind == kChar || to.kind == kBinary)
    text.append(to.precision - length, to.kind == kChar ? ' ' : '\0');
  if (to.is_text() && !IsUtf8(text)) Fail(ErrorCode::kCorrupt, "it holds bytes that are not UTF-8 text");
  return text;
}

Value Cast(const Value& value, const DataType& from, const DataType& to) {
  const auto is_time = [](const DataType& type) { return type.kind >= kDate && type.kind <= kTimestampLtz; };
  if (IsNull(value)) return value;
  if (IsString(to)) return ToLength(FormatValue(from, value), to);
  if (from.is_text()) return CastText(std::get<std::string>(value), to);
  if (is_time(from) && is_time(to)) return CastTime(std::get<std::int64_t>(value), from, to);
  // Java counts seconds since 1970.
  const DataType seconds{kTimestamp, 3};
  if (from.is_timestamp() && to.is_integer())
    return std::get<std::int64_t>(CastTime(std::get<std::int64_t>(value), from, seconds)) / 1000;
  if (from.is_integer() && to.is_timestamp())
    return CastTime(
        std::clamp<std::int64_t>(std::get<std::int64_t>(value), INT64_MIN / 1000, INT64_MAX / 1000) * 1000,
        seconds, to);
  if ((IsNumber(from) || from.kind == kBoolean) && (IsNumber(to) || to.kind == kBoolean))
    return CastNumber(value, from, to);
  Refuse(from, to);
}

}  // namespace

bool JavaCasts(const DataType& from, const DataType& to) {
  if (from.is_nested() || to.is_nested()) return false;
  if (to.is_text() || from.is_text()) return true;
  if (from.is_bytes() || to.is_bytes()) return from.is_bytes() && to.is_bytes();
  if (IsNumber(from) && IsNumber(to)) return true;
  if (from.kind == kBoolean || to.kind == kBoolean)
    return from.kind == to.kind || from.is_integer() || IsNumber(to);
  if (from.is_timestamp()) return !IsNumber(to) || to.kind == kInt || to.kind == kBigInt;
  return to.is_timestamp() ? !IsNumber(from) || from.kind == kInt || from.kind == kBigInt
                           : from.kind == to.kind;
}

bool IsSameType(const DataType& a, const DataType& b) {
  if (a.kind != b.kind || a.is_nested()) return false;
  if (a.kind == kVarChar || a.kind == kVarBinary) return a.precision <= b.precision;
  return a.kind == kTime || (a.precision == b.precision && a.scale == b.scale);
}

std::shared_ptr<arrow::Array> Evolve(const std::shared_ptr<arrow::Array>& values, const DataType& from,
                                     const DataType& to) {
  if (IsSameType(from, to)) return values;
  if (from.is_integer() && to.is_integer() && from.kind < to.kind) return Conform(values, to);
  if (!from.is_nested() && !to.is_nested()) {
    const std::unique_ptr<arrow::ArrayBuilder> builder = Unwrap(arrow::MakeBuilder(to.ToArrow()));
    for (std::int64_t row = 0; row < values->length(); ++row)
      AppendValue(*builder, Cast(ValueAt(*values, row), from, to));
    return Unwrap(builder->Finish());
  }
  if (from.kind != to.kind) Refuse(from, to);

  // Convert each child. A field that was added later is null.
  const std::shared_ptr<arrow::Array> parent =
      to.kind == kMap ? arrow::MakeArray(values->data()->child_data[0]) : values;
  arrow::ArrayDataVector children;
  for (const Field& field : to.children) {
    const std::size_t position =
        to.kind == kRow ? std::ranges::find(from.children, field.id, &Field::id) - from.children.begin()
                        : children.size();
    if (position < from.children.size()) {
      const std::shared_ptr<arrow::Array> child = arrow::MakeArray(parent->data()->child_data[position]);
      children.push_back(Evolve(child, from.children[position].type, field.type)->data());
    } else {
      children.push_back(RepeatValue(field.type, {}, parent->offset() + parent->length())->data());
    }
  }
  const std::shared_ptr<arrow::DataType> type = to.ToArrow();
  if (to.kind == kMap)
    children = {WithChildren(*parent, type->field(0)->type(), std::move(children))->data()};
  return WithChildren(*values, type, std::move(children));
}

}  // namespace lochan::paimon

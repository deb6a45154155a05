#include "table/iceberg/metadata/transform.h"

#include <arrow/api.h>
#include <algorithm>
#include <chrono>

#include "base/arrow_status.h"
#include "base/encoding/hex.h"
#include "base/encoding/murmur.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/partition_names.h"
#include "schema/value_text.h"

namespace lochan::iceberg {
namespace {

using Op = Filter::Op;

// The bytes that a value is hashed as.
std::optional<std::string> HashedBytes(const DataType& type, const Value& value) {
  std::string bytes;
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (type.flavor != DataType::Flavor::kUuid) return *text;
    std::string digits = *text;
    std::erase(digits, '-');
    return DecodeHex(digits);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) return ToBigEndian(*unscaled);
  if (!std::holds_alternative<std::int64_t>(value)) return std::nullopt;
  const std::int64_t number =
      FloorDivide(std::get<std::int64_t>(value), type.is_timestamp() && type.stored_digits() == 9 ? 1000 : 1);
  return bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

std::optional<Value> Truncate(const DataType& type, const Value& value, std::int32_t width) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    std::size_t end = 0;
    for (std::int32_t count = 0; count < width && end < text->size(); ++count) {
      ++end;
      while (type.is_text() && end < text->size() && ((*text)[end] & 0xC0) == 0x80) ++end;
    }
    return text->substr(0, end);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return *unscaled - (*unscaled % width + width) % width;
  const auto* number = std::get_if<std::int64_t>(&value);
  if (number == nullptr) return std::nullopt;
  const Int128 start = Int128{FloorDivide(*number, width)} * width;
  if (start < (type.kind == TypeKind::kInt ? std::int64_t{INT32_MIN} : INT64_MIN)) return std::nullopt;
  return static_cast<std::int64_t>(start);
}

std::optional<Value> TimeSince1970(Transform::Kind unit, const DataType& type, std::int64_t value) {
  const std::int64_t hours =
      type.is_timestamp()
          ? FloorDivide(value, static_cast<std::int64_t>(3600 * PowerOfTen(type.stored_digits())))
          : value * 24;
  if (unit == Transform::Kind::kHour) return hours;
  const std::int64_t days = FloorDivide(hours, 24);
  if (unit == Transform::Kind::kDay) return days;
  if (std::abs(days) > 10'000'000) return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  const std::int64_t years = static_cast<int>(date.year()) - 1970;
  return unit == Transform::Kind::kYear ? years : years * 12 + static_cast<unsigned>(date.month()) - 1;
}

[[noreturn]] void FailToTransform(const DataType& source, const Value& value) {
  Fail(ErrorCode::kInvalidArgument,
       "The {} {} is too far out for the table's partition transform of its column. Correct or filter out "
       "such rows.",
       source.ToString(), Excerpt(FormatValue(source, value)));
}

// TimeSince1970() for a column. The calendar is slow and a load has few days, so their results are
// remembered.
std::shared_ptr<arrow::Array> TimesSince1970(Transform::Kind unit, const DataType& type,
                                             const arrow::Array& values) {
  const bool is_date = type.kind == TypeKind::kDate;
  const auto per_hour = static_cast<std::int64_t>(3600 * PowerOfTen(type.stored_digits()));
  const DataType date{TypeKind::kDate};
  std::vector<std::pair<std::int64_t, std::int64_t>> by_day(4096, {INT64_MIN, 0});
  arrow::Int32Builder results;
  Check(results.Reserve(values.length()));
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) {
      results.UnsafeAppendNull();
      continue;
    }
    const std::int64_t value = is_date ? values.data()->GetValues<std::int32_t>(1)[row]
                                       : values.data()->GetValues<std::int64_t>(1)[row];
    std::int64_t result =
        is_date ? value : FloorDivide(value, unit == Transform::Kind::kHour ? per_hour : 24 * per_hour);
    if (unit < Transform::Kind::kDay) {
      auto& [day, known] = by_day[static_cast<std::uint64_t>(result) % by_day.size()];
      if (day != result)
        known = std::get<std::int64_t>(TimeSince1970(unit, date, result).value_or(INT64_MAX));
      day = std::exchange(result, known);
    }
    if (result != static_cast<std::int32_t>(result)) FailToTransform(type, value);
    results.UnsafeAppend(static_cast<std::int32_t>(result));
  }
  return Unwrap(results.Finish());
}

// The next value up or down, where the type has one.
Value Step(const Value& value, int by) {
  if (const auto* unscaled = std::get_if<Int128>(&value)) return *unscaled + by;
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr && *number > INT64_MIN && *number < INT64_MAX ? Value(*number + by) : value;
}

// Turns a test of a source column into a test of the partition field that holds wherever the first does.
Filter ProjectTest(const Filter& test, const PartitionField& field, int position) {
  const Transform::Kind kind = field.transform.kind;
  if (kind == Transform::Kind::kUnknown || kind == Transform::Kind::kVoid) return {};
  if (kind == Transform::Kind::kIdentity || test.op == Op::kIsNull || test.op == Op::kNotNull)
    return {test.op, position, test.values};
  // A bucket transform preserves only equality. The other transforms preserve order too, but not strictly, so
  // `x < v` is projected as `x <= v - 1`, and `x > v` as `x >= v + 1`.
  if (test.op == Op::kNotIn || (kind == Transform::Kind::kBucket && test.op != Op::kIn)) return {};
  Op op = test.op;
  int step = 0;
  if (op == Op::kLess) {
    op = Op::kLessEqual;
    step = -1;
  } else if (op == Op::kGreater) {
    op = Op::kGreaterEqual;
    step = 1;
  }

  std::vector<Value> values;
  for (const Value& value : test.values) {
    const std::optional<Value> result = field.transform.Apply(field.source_type, Step(value, step));
    if (!result) return {};
    // Old writers rounded times before 1970 up, into the next partition.
    const bool may_be_late =
        kind >= Transform::Kind::kYear && std::get<std::int64_t>(*result) < 0 && op != Op::kGreaterEqual;
    if (may_be_late) values.push_back(Step(*result, 1));
    if (!may_be_late || op == Op::kIn) values.push_back(*result);
  }
  return Filter::Test(position, op, std::move(values));
}

}  // namespace

Transform Transform::Parse(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "void", "identity", "bucket", "truncate", "year", "month", "day", "hour"});
  const std::size_t bracket = std::min(name.find('['), name.size());
  const auto* const found = std::ranges::find(kNames, name.substr(0, bracket));
  if (found == kNames.end()) return {};
  Transform transform{static_cast<Transform::Kind>(found - kNames.begin())};
  if (transform.kind != Transform::Kind::kBucket && transform.kind != Transform::Kind::kTruncate)
    return transform;
  if (name.ends_with(']'))
    transform.width =
        ParseNumber<std::int32_t>(name.substr(bracket + 1, name.size() - bracket - 2)).value_or(0);
  return transform.width > 0 ? transform : Transform();
}

DataType Transform::ResultType(const DataType& source) const {
  if (kind == Transform::Kind::kIdentity || kind == Transform::Kind::kTruncate ||
      kind == Transform::Kind::kVoid)
    return source;
  return {kind == Transform::Kind::kUnknown ? TypeKind::kVarBinary : TypeKind::kInt};
}

std::optional<Value> Transform::Apply(const DataType& source, const Value& value) const {
  if (kind == Transform::Kind::kIdentity) return value;
  if (kind == Transform::Kind::kTruncate) return Truncate(source, value, width);
  if (kind == Transform::Kind::kBucket) {
    return HashedBytes(source, value).transform([this](const std::string& bytes) {
      return Value(std::int64_t{(Murmur3(bytes, 0) & INT32_MAX) % width});
    });
  }
  if (kind < Transform::Kind::kYear || (source.kind != TypeKind::kDate && !source.is_timestamp()))
    return std::nullopt;
  return TimeSince1970(kind, source, std::get<std::int64_t>(value));
}

bool Transform::Takes(const DataType& source) const {
  if (source.is_nested() || source.is_opaque() || kind == Kind::kUnknown) return false;
  if (kind == Kind::kBucket) return !source.is_floating() && source.kind != TypeKind::kBoolean;
  if (kind == Kind::kTruncate) {
    return source.is_integer() || source.kind == TypeKind::kDecimal || source.kind == TypeKind::kVarBinary ||
           (source.is_text() && source.flavor != DataType::Flavor::kUuid);
  }
  return kind < Kind::kYear || source.is_timestamp() ||
         (source.kind == TypeKind::kDate && kind != Kind::kHour);
}

std::shared_ptr<arrow::Array> Transform::Apply(const DataType& source,
                                               const std::shared_ptr<arrow::Array>& values) const {
  if (kind == Kind::kIdentity) return values;
  if (kind == Kind::kVoid) return RepeatValue(source, {}, values->length());
  if (kind >= Kind::kYear) return TimesSince1970(kind, source, *values);
  const std::unique_ptr<arrow::ArrayBuilder> results =
      Unwrap(arrow::MakeBuilder(ResultType(source).ToArrow()));
  for (std::int64_t row = 0; row < values->length(); ++row) {
    const Value value = ValueAt(*values, row);
    const std::optional<Value> result = IsNull(value) ? Value() : Apply(source, value);
    if (!result) FailToTransform(source, value);
    AppendValue(*results, *result);
  }
  return Unwrap(results->Finish());
}

std::string PartitionField::Spell(const Value& value) const {
  if (const auto* bytes = std::get_if<std::string>(&value); bytes != nullptr && type.is_bytes())
    return EncodeHex(*bytes);
  if (transform.kind == Transform::Kind::kUnknown) return "unknown";
  if (transform.kind < Transform::Kind::kYear) return FormatValue(type, value);
  const std::int64_t count = std::get<std::int64_t>(value);
  const auto day = [](std::int64_t days) { return FormatValue({TypeKind::kDate}, days); };
  switch (transform.kind) {
    case Transform::Kind::kYear:
      return Format("{:04}", 1970 + count);
    case Transform::Kind::kMonth:
      return Format("{:04}-{:02}", 1970 + FloorDivide(count, 12), count - FloorDivide(count, 12) * 12 + 1);
    case Transform::Kind::kDay:
      return day(count);
    default:
      return Format("{}-{:02}", day(FloorDivide(count, 24)), count - FloorDivide(count, 24) * 24);
  }
}

std::string PartitionSpec::Display(const std::vector<Value>& partition) const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].transform.kind == Transform::Kind::kVoid) continue;
    parts.push_back(Format("{}={}", EscapePathName(fields[i].name),
                           IsNull(partition[i]) ? std::string(option::kDefaultPartitionName.default_value)
                                                : EscapePathName(fields[i].Spell(partition[i]))));
  }
  return Join(parts, "/");
}

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(
      fields, [](const PartitionField& field) { return field.transform.kind == Transform::Kind::kVoid; });
}

Filter PartitionSpec::Project(const Filter& filter, const std::vector<Field>& columns) const {
  Filter result{filter.op == Op::kOr ? Op::kOr : Op::kAnd};
  for (const Filter& operand : filter.operands) result.operands.push_back(Project(operand, columns));
  for (int position = 0; filter.column >= 0 && position < std::ssize(fields); ++position) {
    // Under time travel a column can have an older type than the one its partitions are read with.
    const Field& column = columns[filter.column];
    if (fields[position].source_id == column.id &&
        column.type.is_timestamp() == fields[position].source_type.is_timestamp()) {
      result.operands.push_back(ProjectTest(filter, fields[position], position));
    }
  }
  return result;
}

}  // namespace lochan::iceberg

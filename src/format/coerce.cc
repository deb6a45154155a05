#include "format/coerce.h"

#include <arrow/api.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>

#include <cmath>
#include <span>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/conform.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

using Array = std::shared_ptr<arrow::Array>;

Array As(const Array& values, const DataType& type);

// Arrow truncates towards 1970, which would move an earlier timestamp forwards, perhaps into the next year.
// This shifts negative timestamps back by just under one unit of `target`, so that Arrow's cast rounds them
// down.
std::shared_ptr<arrow::ArrayData> Floored(const arrow::ArrayData& values, const arrow::DataType& target) {
  std::shared_ptr<arrow::ArrayData> result = values.Copy();
  for (int i = 0; i < std::min(values.type->num_fields(), target.num_fields()); ++i)
    result->child_data[i] = Floored(*values.child_data[i], *target.field(i)->type());
  if (values.type->id() != arrow::Type::TIMESTAMP || target.id() != arrow::Type::TIMESTAMP) return result;

  const auto unit = [](const arrow::DataType& type) {
    return static_cast<int>(static_cast<const arrow::TimestampType&>(type).unit());
  };
  std::int64_t step = 1;
  for (int finer = unit(*values.type); finer > unit(target); --finer) step *= 1000;
  const std::span<const std::int64_t> given(values.GetValues<std::int64_t>(1), values.length);
  if (step == 1 || std::ranges::none_of(given, [](std::int64_t time) { return time < 0; })) return result;
  std::vector<std::int64_t> times(values.offset);
  for (const std::int64_t time : given)
    times.push_back(time < 0 && time > INT64_MIN + step ? time - step + 1 : time);
  result->buffers[1] = arrow::Buffer::FromVector(std::move(times));
  return result;
}

Array Cast(const arrow::Array& values, const std::shared_ptr<arrow::DataType>& type) {
  return Unwrap(CastCuttingTimes(values, type));
}

bool HasZone(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

// Casts, and refuses the changes of value that Arrow's checked cast lets through.
Array CastWithoutLoss(const arrow::Array& values, const std::shared_ptr<arrow::DataType>& target) {
  const arrow::Type::type from = values.type_id();
  if (arrow::is_temporal(from) && arrow::is_temporal(target->id())) {
    if (HasZone(*values.type()) != HasZone(*target))
      Fail(ErrorCode::kInvalidArgument, "only one has a time zone");
    if (arrow::is_time(from) != arrow::is_time(target->id()))
      Fail(ErrorCode::kInvalidArgument, "they are of another kind");
  }
  Array result = Cast(values, target);
  if ((target->id() == arrow::Type::BOOL && arrow::is_numeric(from)) ||
      (from == arrow::Type::TIMESTAMP && arrow::is_date(target->id()))) {
    if (!Cast(*result, values.type())->Equals(values))
      Fail(ErrorCode::kInvalidArgument, "a value would change");
  }
  if (from == arrow::Type::DOUBLE && target->id() == arrow::Type::FLOAT) {
    for (const std::optional<double> value : static_cast<const arrow::DoubleArray&>(values)) {
      if (value && std::isfinite(*value) && std::abs(*value) > std::numeric_limits<float>::max())
        Fail(ErrorCode::kInvalidArgument, "{} is too large", *value);
    }
  }
  return result;
}

// Arrow has no cast from text to a time of day.
Array TimesFromText(const arrow::Array& values, const DataType& type) {
  const auto texts = std::static_pointer_cast<arrow::StringArray>(Cast(values, arrow::utf8()));
  arrow::Int64Builder times;
  for (const std::optional<std::string_view> text : *texts) {
    const std::optional<Value> time = text ? ParseValue(type, *text) : std::nullopt;
    if (text && !time) Fail(ErrorCode::kInvalidArgument, "{} is not a time", Excerpt(*text));
    Check(time ? times.Append(std::get<std::int64_t>(*time)) : times.AppendNull());
  }
  const std::shared_ptr<arrow::DataType> target = type.ToArrow();
  return Unwrap(Cast(*Unwrap(times.Finish()), target->byte_width() == 4 ? arrow::int32() : arrow::int64())
                    ->View(target));
}

// Refuses most casts between temporal and other types: Arrow would take a number for a count of whatever unit
// the target has, and would write a timestamp as text with all its trailing zeros.
Array ScalarsAs(const Array& values, const DataType& type) {
  const arrow::Type::type from = values->type_id();
  const std::shared_ptr<arrow::DataType> target = type.ToArrow();
  const bool from_text = arrow::is_string(from) || from == arrow::Type::STRING_VIEW;
  if (from == arrow::Type::DURATION) {
    if (type.flavor != DataType::Flavor::kDuration)
      Fail(ErrorCode::kInvalidArgument, "only a table that has adopted durations has a unit for them");
    return Conform(values, type);
  }
  if (arrow::is_temporal(from) != arrow::is_temporal(target->id()) && !from_text &&
      !(type.is_text() && arrow::is_date(from)))
    Fail(ErrorCode::kInvalidArgument, "they are of another kind");
  if (from_text && type.kind == TypeKind::kTime) return TimesFromText(*values, type);
  if (from == arrow::Type::STRING_VIEW && !type.is_text()) return Cast(*Cast(*values, arrow::utf8()), target);
  // Arrow refuses a cast to a decimal that cannot hold every value of the integer type. Going through
  // DECIMAL(20, 0) makes it check the actual values instead.
  if (arrow::is_integer(from) && type.kind == TypeKind::kDecimal)
    return Cast(*Cast(*values, arrow::decimal128(20, 0)), target);
  return CastWithoutLoss(*values, target);
}

Array RowsAs(const arrow::Array& values, const DataType& type) {
  arrow::ArrayDataVector children(type.children.size());
  for (int i = 0; i < values.num_fields(); ++i) {
    const std::string& name = values.type()->field(i)->name();
    const int found = FindField(type.children, name);
    if (found < 0 || children[found])
      Fail(ErrorCode::kInvalidArgument, "there is no field {}", Excerpt(name));
    children[found] = As(arrow::MakeArray(values.data()->child_data[i]), type.children[found].type)->data();
  }
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (!children[i])
      children[i] = RepeatValue(type.children[i].type, {}, values.offset() + values.length())->data();
  }
  return WithChildren(values, type.ToArrow(), std::move(children));
}

// Polars gives a map as a list of pairs.
Array EntriesAs(const arrow::Array& values, const DataType& type) {
  const Array entries = arrow::MakeArray(values.data()->child_data[0]);
  if (entries->type_id() != arrow::Type::STRUCT || entries->num_fields() != 2)
    Fail(ErrorCode::kInvalidArgument, "they are no pairs of a key and a value");
  const auto part = [&](int i) {
    return As(arrow::MakeArray(entries->data()->child_data[i]), type.children[i].type);
  };
  const Array keys = part(0);
  if (keys->null_count() > 0 || entries->null_count() > 0) Fail(ErrorCode::kInvalidArgument, "a key is null");
  const std::shared_ptr<arrow::DataType> target = type.ToArrow();
  return WithChildren(
      values, target,
      {WithChildren(*entries, target->field(0)->type(), {keys->data(), part(1)->data()})->data()});
}

Array As(const Array& values, const DataType& type) {
  const arrow::DataType& source = *values->type();
  if (source.Equals(*type.ToArrow())) return values;
  // pandas gives any type to a column without values.
  if (source.id() == arrow::Type::NA || (values->length() > 0 && values->null_count() == values->length()))
    return RepeatValue(type, {}, values->length());
  switch (source.id()) {
    case arrow::Type::EXTENSION: {
      const Array storage = static_cast<const arrow::ExtensionArray&>(*values).storage();
      const bool is_uuid = static_cast<const arrow::ExtensionType&>(source).extension_name() == "arrow.uuid";
      return is_uuid && type.is_text() ? UuidsAsText(*storage) : As(storage, type);
    }
    case arrow::Type::DICTIONARY: {
      // Arrow cannot decode a dictionary of views.
      const auto& coded = static_cast<const arrow::DictionaryArray&>(*values);
      const Array words = coded.dictionary()->type_id() == arrow::Type::STRING_VIEW
                              ? Cast(*coded.dictionary(), arrow::utf8())
                              : coded.dictionary();
      const arrow::DictionaryArray plain(arrow::dictionary(coded.indices()->type(), words->type()),
                                         coded.indices(), words);
      return As(Cast(plain, words->type()), type);
    }
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return As(Cast(*values, arrow::list(source.field(0))), type);
    default:
      break;
  }

  if (!type.is_nested() && !arrow::is_nested(source.id())) return ScalarsAs(values, type);
  if (type.kind == TypeKind::kRow && source.id() == arrow::Type::STRUCT) return RowsAs(*values, type);
  if (type.kind == TypeKind::kMap && (source.id() == arrow::Type::MAP || source.id() == arrow::Type::LIST))
    return EntriesAs(*values, type);
  if (type.kind != TypeKind::kArray || source.id() != arrow::Type::LIST)
    Fail(ErrorCode::kInvalidArgument, "they are of another kind");
  const Array elements = As(arrow::MakeArray(values->data()->child_data[0]), type.children[0].type);
  return WithChildren(*values, type.ToArrow(), {elements->data()});
}

bool HasRemainder(const arrow::ArrayData& values, std::int64_t step) {
  for (std::int64_t row = 0; row < values.length; ++row) {
    if (values.GetValues<std::int64_t>(1)[row] % step != 0 && values.IsValid(row)) return true;
  }
  return false;
}

bool LosesTimeDigits(const arrow::ArrayData& values, const DataType& type) {
  if (type.kind == TypeKind::kTime && type.precision > type.stored_digits() &&
      values.type->id() == arrow::Type::TIME64) {
    const int digits = 3 * static_cast<int>(static_cast<const arrow::Time64Type&>(*values.type).unit());
    return HasRemainder(values, static_cast<std::int64_t>(PowerOfTen(digits - type.stored_digits())));
  }
  const arrow::ArrayData& parent = values.type->id() == arrow::Type::MAP ? *values.child_data[0] : values;
  for (std::size_t i = 0; i < parent.child_data.size() && type.is_nested(); ++i) {
    const int child = type.kind == TypeKind::kRow
                          ? FindField(type.children, parent.type->field(static_cast<int>(i))->name())
                          : static_cast<int>(i);
    if (child >= 0 && child < std::ssize(type.children) &&
        LosesTimeDigits(*parent.child_data[i], type.children[child].type))
      return true;
  }
  return false;
}

}  // namespace

bool HasNanosecondInstants(const arrow::ArrayData& values) {
  if (HasZone(*values.type))
    return static_cast<const arrow::TimestampType&>(*values.type).unit() == arrow::TimeUnit::NANO &&
           HasRemainder(values, 1000);
  return std::ranges::any_of(values.child_data,
                             [](const auto& child) { return HasNanosecondInstants(*child); });
}

void CheckTimesAreStored(const arrow::ArrayData& values, const Field& column) {
  if (!LosesTimeDigits(values, column.type)) return;
  Fail(ErrorCode::kInvalidArgument,
       "Column '{}' has a time with digits finer than the millisecond or microsecond that it can store. Keep "
       "it as text, or in a directory table as TIME(6); or, to cut it, write it to a column that is declared "
       "as TIME(3).",
       column.name);
}

std::vector<Field> WithFinestTimes(std::vector<Field> columns) {
  for (Field& column : columns) {
    if (column.type.kind == TypeKind::kTime) column.type.precision = 9;
    column.type.children = WithFinestTimes(std::move(column.type.children));
  }
  return columns;
}

arrow::Result<Array> CastCuttingTimes(const arrow::Array& values,
                                      const std::shared_ptr<arrow::DataType>& type) {
  arrow::compute::CastOptions options;
  options.allow_time_truncate = true;
  return arrow::compute::Cast(*arrow::MakeArray(Floored(*values.data(), *type)), type, options);
}

Array Coerce(const Array& values, const Field& column) {
  CheckTimesAreStored(*values->data(), column);
  const arrow::DataType& source = *values->type();
  try {
    // Converting a slice would convert the whole array that it was cut from, so copy the slice out first.
    const bool compacts =
        !source.Equals(*column.type.ToArrow()) &&
        (arrow::is_nested(source.id()) || (arrow::is_large_binary_like(source.id()) && values->offset() > 0));
    return As(compacts ? Unwrap(arrow::Concatenate({values})) : values, column.type);
  } catch (const Error& error) {
    Fail(ErrorCode::kInvalidArgument,
         "Column '{}' is {}, and cannot take these values of type {}: {}. Convert them first.", column.name,
         column.type.ToString(), source.ToString(), error.what());
  }
}

}  // namespace lochan

#include "format/stored_type.h"

#include <arrow/api.h>
#include <arrow/compute/cast.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"

namespace lochan {
namespace {

template <typename Type>
int UnitOf(const arrow::DataType& type) {
  return static_cast<int>(static_cast<const Type&>(type).unit());
}

std::vector<std::int32_t> NumbersIn(std::string_view text) {
  std::vector<std::int32_t> numbers;
  for (const std::string_view part : Split(text.substr(0, text.size() - 1), ','))
    numbers.push_back(ParseNumber<std::int32_t>(Trim(part)).value_or(-1));
  return numbers;
}

}  // namespace

std::optional<Dialect::Stored> SpellingOf(const arrow::DataType& stored, const DataType& declared) {
  constexpr int kAsDeclared = 1000;
  const arrow::Type::type id = stored.id();
  if (id == arrow::Type::TIMESTAMP && declared.is_timestamp()) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(stored);
    const bool is_instant = !timestamp.timezone().empty();
    // An instant ranks higher, since earlier versions of lochan wrote none into Spark's tables.
    return Dialect::Stored{arrow::timestamp(timestamp.unit(), is_instant ? "UTC" : "")->ToString(),
                           (is_instant ? 10 : 0) + UnitOf<arrow::TimestampType>(stored)};
  }
  if (id == arrow::Type::DURATION)
    return Dialect::Stored{stored.ToString(), kAsDeclared + 1 + UnitOf<arrow::DurationType>(stored)};
  if (arrow::is_time(id) && declared.kind == TypeKind::kTime)
    return Dialect::Stored{stored.ToString(), UnitOf<arrow::TimeType>(stored)};

  const DataType plain = FromArrow(stored);
  const bool is_alike =
      (plain.is_integer() && declared.is_integer()) || (plain.is_floating() && declared.is_floating()) ||
      (plain.kind == TypeKind::kDecimal && declared.kind == TypeKind::kDecimal) ||
      (id == arrow::Type::UINT64 && declared.is_integer()) || (plain.is_bytes() && declared.is_bytes());
  if (!is_alike) return std::nullopt;
  const std::shared_ptr<arrow::DataType> type =
      arrow::is_decimal(id) ? plain.ToArrow() : stored.GetSharedPtr();
  if (type->Equals(*declared.ToArrow()) || type->byte_width() <= 0) return Dialect::Stored{"", kAsDeclared};
  return Dialect::Stored{type->ToString(), arrow::is_decimal(id) ? plain.precision : type->byte_width()};
}

std::shared_ptr<arrow::DataType> StoredTypeNamed(std::string_view name) {
  static const arrow::DataTypeVector kTypes = [] {
    arrow::DataTypeVector types = arrow::IntTypes();
    types.insert(types.end(), {arrow::null(), arrow::float16(), arrow::float32(), arrow::float64(),
                               arrow::time32(arrow::TimeUnit::MILLI), arrow::time64(arrow::TimeUnit::MICRO),
                               arrow::time64(arrow::TimeUnit::NANO)});
    for (const arrow::TimeUnit::type unit : arrow::TimeUnit::values())
      types.insert(types.end(),
                   {arrow::timestamp(unit), arrow::timestamp(unit, "UTC"), arrow::duration(unit)});
    return types;
  }();
  for (const std::shared_ptr<arrow::DataType>& type : kTypes) {
    if (type->ToString() == name) return type;
  }

  const std::size_t open = name.find_first_of("([");
  if (open == std::string_view::npos || open + 1 == name.size()) return nullptr;
  const std::vector<std::int32_t> numbers = NumbersIn(name.substr(open + 1));
  if (name.starts_with("decimal128(") && numbers.size() == 2)
    return arrow::Decimal128Type::Make(numbers[0], numbers[1]).ValueOr(nullptr);
  return name.starts_with("fixed_size_binary[") && numbers[0] > 0 ? arrow::fixed_size_binary(numbers[0])
                                                                  : nullptr;
}

std::shared_ptr<arrow::Array> StoreAs(const std::shared_ptr<arrow::Array>& values,
                                      const std::shared_ptr<arrow::DataType>& type, const std::string& path) {
  if (values->type()->Equals(*type)) return values;
  if (type->id() == arrow::Type::NA) {
    if (values->null_count() < values->length())
      RefuseForDialect(path, "has a value, but only nulls without a type in the table's files");
    return std::make_shared<arrow::NullArray>(values->length());
  }
  const auto stored = arrow::compute::Cast(*values, type);
  bool is_exact = stored.ok();
  // A cast to a float can lose digits silently, so cast back and compare. Arrow checks the other casts
  // itself.
  if (is_exact && arrow::is_floating(type->id())) {
    is_exact = Unwrap(arrow::compute::Cast(**stored, values->type()))
                   ->Equals(*values, arrow::EqualOptions().nans_equal(true));
  }
  if (!is_exact)
    RefuseForDialect(path, Format("has a value that does not fit {}, as which the table's files store it",
                                  type->ToString()));
  return *stored;
}

std::shared_ptr<arrow::Array> UuidsFromText(const arrow::Array& texts, const std::string& path) {
  arrow::FixedSizeBinaryBuilder uuids(arrow::fixed_size_binary(16));
  for (const std::optional<std::string_view> text : static_cast<const arrow::StringArray&>(texts)) {
    std::string digits(text.value_or(""));
    std::erase(digits, '-');
    const std::optional<std::string> bytes = DecodeHex(digits);
    if (text && (!bytes || bytes->size() != 16)) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' has {}, but the table's files store it as a UUID. Correct or filter out such rows.",
           path, Excerpt(*text));
    }
    Check(text ? uuids.Append(*bytes) : uuids.AppendNull());
  }
  return Unwrap(uuids.Finish());
}

void RefuseForDialect(const std::string& path, std::string_view why) {
  Fail(ErrorCode::kUnsupported,
       "Column '{}' {}. Other engines would misread the table or fail on it. Leave such values out; or, if "
       "only lochan reads it or all its files are replaced, set its option '{}' to '{{}}'.",
       path, why, option::kDialect.key);
}

}  // namespace lochan

#include "schema/data_type.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>

#include <functional>
#include <set>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

using enum TypeKind;

std::string NameOf(const DataType& type) {
  if (type.flavor == DataType::Flavor::kVariant) return "VARIANT";
  if (type.flavor == DataType::Flavor::kBlob) return "BLOB";
  if (type.flavor == DataType::Flavor::kMultiset)
    return Format("MULTISET<{}>", type.children[0].type.ToString());
  if (type.is_opaque()) return type.flavor == DataType::Flavor::kGeometry ? "GEOMETRY" : "GEOGRAPHY";
  const bool unbounded = type.precision == DataType::kUnbounded;
  switch (type.kind) {
    case kBoolean:
      return "BOOLEAN";
    case kTinyInt:
      return "TINYINT";
    case kSmallInt:
      return "SMALLINT";
    case kInt:
      return "INT";
    case kBigInt:
      return "BIGINT";
    case kFloat:
      return "FLOAT";
    case kDouble:
      return "DOUBLE";
    case kDecimal:
      return Format("DECIMAL({}, {})", type.precision, type.scale);
    case kChar:
      return Format("CHAR({})", type.precision);
    case kVarChar:
      return unbounded ? "STRING" : Format("VARCHAR({})", type.precision);
    case kBinary:
      return Format("BINARY({})", type.precision);
    case kVarBinary:
      return unbounded ? "BYTES" : Format("VARBINARY({})", type.precision);
    case kDate:
      return "DATE";
    case kTime:
      return Format("TIME({})", type.precision);
    case kTimestamp:
      return Format("TIMESTAMP({})", type.precision);
    case kTimestampLtz:
      return Format("TIMESTAMP({}) WITH LOCAL TIME ZONE", type.precision);
    case kArray:
      return Format("ARRAY<{}>", type.children[0].type.ToString());
    case kMap:
      return Format("MAP<{}, {}>", type.children[0].type.ToString(), type.children[1].type.ToString());
    case kRow:
      break;
  }
  std::vector<std::string> fields;
  for (const Field& field : type.children) {
    fields.push_back(QuoteName(field.name) + " " + field.type.ToString() +
                     (field.comment.empty() ? "" : " " + QuoteString(field.comment)));
  }
  return Format("ROW<{}>", Join(fields, ", "));
}

arrow::FieldVector ToArrowFields(const std::vector<Field>& fields) {
  arrow::FieldVector result;
  for (const Field& field : fields) result.push_back(arrow::field(field.name, field.type.ToArrow()));
  return result;
}

}  // namespace

std::string DataType::ToString() const { return NameOf(*this) + (nullable ? "" : " NOT NULL"); }

std::shared_ptr<arrow::DataType> DataType::ToArrow() const {
  const auto unit = static_cast<arrow::TimeUnit::type>(stored_digits() / 3);
  switch (kind) {
    case kBoolean:
      return arrow::boolean();
    case kTinyInt:
      return arrow::int8();
    case kSmallInt:
      return arrow::int16();
    case kInt:
      return arrow::int32();
    case kBigInt:
      return arrow::int64();
    case kFloat:
      return arrow::float32();
    case kDouble:
      return arrow::float64();
    case kDecimal:
      return arrow::decimal128(precision, scale);
    case kChar:
    case kVarChar:
      return arrow::utf8();
    case kBinary:
    case kVarBinary:
      return arrow::binary();
    case kDate:
      return arrow::date32();
    case kTime:
      return flavor == Flavor::kMicroseconds ? arrow::time64(unit) : arrow::time32(unit);
    case kTimestamp:
      return arrow::timestamp(unit);
    case kTimestampLtz:
      return arrow::timestamp(unit, "UTC");
    case kArray:
      return arrow::list(arrow::field("element", children[0].type.ToArrow()));
    case kMap:
      return arrow::map(children[0].type.ToArrow(), children[1].type.ToArrow());
    case kRow:
      break;
  }
  return arrow::struct_(ToArrowFields(children));
}

DataType FromArrow(const arrow::DataType& type) {
  const auto child = [](std::string name, const arrow::DataType& of) {
    return Field{std::move(name), FromArrow(of)};
  };
  switch (type.id()) {
    case arrow::Type::BOOL:
      return {kBoolean};
    case arrow::Type::INT8:
      return {kTinyInt};
    case arrow::Type::UINT8:
    case arrow::Type::INT16:
      return {kSmallInt};
    case arrow::Type::UINT16:
    case arrow::Type::INT32:
      return {kInt};
    case arrow::Type::UINT32:
    case arrow::Type::INT64:
      return {kBigInt};
    case arrow::Type::UINT64:
      return {kDecimal, 20};
    case arrow::Type::HALF_FLOAT:
    case arrow::Type::FLOAT:
      return {kFloat};
    case arrow::Type::DOUBLE:
      return {kDouble};
    case arrow::Type::DECIMAL32:
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return {kDecimal, decimal.precision(), decimal.scale()};
    }
    case arrow::Type::NA:
    case arrow::Type::STRING:
    case arrow::Type::STRING_VIEW:
    case arrow::Type::LARGE_STRING:
      return {kVarChar};
    case arrow::Type::BINARY:
    case arrow::Type::BINARY_VIEW:
    case arrow::Type::FIXED_SIZE_BINARY:
    case arrow::Type::LARGE_BINARY:
      return {kVarBinary};
    case arrow::Type::DATE32:
    case arrow::Type::DATE64:
      return {kDate};
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      return {kTime, 3};
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      return {timestamp.timezone().empty() ? kTimestamp : kTimestampLtz,
              3 * static_cast<int>(timestamp.unit())};
    }
    case arrow::Type::LIST:
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return {.kind = kArray, .children = {child("element", *type.field(0)->type())}};
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return {.kind = kMap, .children = {child("key", *map.key_type()), child("value", *map.item_type())}};
    }
    case arrow::Type::STRUCT: {
      DataType row{kRow};
      for (const auto& field : type.fields()) row.children.push_back(child(field->name(), *field->type()));
      return row;
    }
    case arrow::Type::DICTIONARY:
      return FromArrow(*static_cast<const arrow::DictionaryType&>(type).value_type());
    case arrow::Type::EXTENSION:
      return FromArrow(*static_cast<const arrow::ExtensionType&>(type).storage_type());
    default:
      Fail(ErrorCode::kUnsupported, "A table cannot hold values of type {}. Cast them to another type.",
           type.ToString());
  }
}

std::shared_ptr<arrow::Schema> ToArrowSchema(const std::vector<Field>& fields) {
  return arrow::schema(ToArrowFields(fields));
}

int FindField(const std::vector<Field>& fields, std::string_view name) {
  int found = -1;
  for (int i = 0; i < std::ssize(fields); ++i) {
    if (fields[i].name == name) return i;
    if (found < 0 && EqualsIgnoreCase(fields[i].name, name)) found = i;
  }
  return found;
}

std::vector<std::string> FieldNames(const std::vector<Field>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

void CheckStorable(const Field& column, int time_digits) {
  // Arrow's C interface passes 64 levels, of which the row and the innermost value take two.
  constexpr int kMostLevels = 62;
  const std::function<void(const DataType&, int)> check = [&](const DataType& type, int levels) {
    if (type.kind == kTime && type.precision > time_digits) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' has the type {}, but a time is stored there in {}. Use TIME({}); or keep the digits "
           "in a TIMESTAMP or a STRING.",
           column.name, type.ToString(), time_digits > 3 ? "microseconds" : "milliseconds", time_digits);
    }
    if (levels > kMostLevels) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' nests more than {} deep, where a map counts twice. Flatten it.", column.name,
           kMostLevels);
    }
    for (const Field& child : type.children) check(child.type, levels + (type.kind == kMap ? 2 : 1));
  };
  check(column.type, 0);
}

bool HasInstants(const std::vector<Field>& fields) {
  return std::ranges::any_of(fields, [](const Field& field) {
    return field.type.kind == kTimestampLtz || HasInstants(field.type.children);
  });
}

void CheckDistinctNames(const std::vector<Field>& fields) {
  std::set<std::string> seen;
  for (const Field& field : fields) {
    if (!seen.insert(Lower(field.name)).second) {
      Fail(ErrorCode::kInvalidArgument, "Two columns are named {}. Letter case does not count; rename one.",
           Excerpt(field.name));
    }
  }
}

}  // namespace lochan

#include "table/iceberg/metadata/types.h"

#include "base/encoding/json.h"
#include "base/encoding/little_endian.h"
#include "base/text.h"
#include "schema/value_text.h"

namespace lochan::iceberg {
namespace {

using enum TypeKind;
using nlohmann::json;
using Defaults = std::map<std::int32_t, Value>;

DataType ParsePrimitive(const std::string& name, const std::string& column) {
  static const std::map<std::string, DataType> kTypes = {
      {"boolean", {kBoolean}},
      {"int", {kInt}},
      {"long", {kBigInt}},
      {"float", {kFloat}},
      {"double", {kDouble}},
      {"date", {kDate}},
      {"time", {.kind = kTime, .precision = 6, .flavor = DataType::Flavor::kMicroseconds}},
      {"timestamp", {kTimestamp, 6}},
      {"timestamptz", {kTimestampLtz, 6}},
      {"timestamp_ns", {kTimestamp, 9}},
      {"timestamptz_ns", {kTimestampLtz, 9}},
      {"string", {kVarChar}},
      {"uuid", {.kind = kVarChar, .flavor = DataType::Flavor::kUuid}},
      {"binary", {kVarBinary}},
      {"unknown", {.kind = kVarChar, .flavor = DataType::Flavor::kUnknown}},
      {"variant", {.kind = kVarBinary, .flavor = DataType::Flavor::kVariant}}};
  if (const auto found = kTypes.find(name); found != kTypes.end()) return found->second;
  if (name.starts_with("geometry")) return {.kind = kVarBinary, .flavor = DataType::Flavor::kGeometry};
  if (name.starts_with("geography")) return {.kind = kVarBinary, .flavor = DataType::Flavor::kGeography};
  if (name.starts_with("fixed[") && name.ends_with(']')) {
    const std::string_view digits = std::string_view(name).substr(6, name.size() - 7);
    if (const std::optional<std::int32_t> length = ParseNumber<std::int32_t>(Trim(digits)); length > 0)
      return {kBinary, *length};
  }
  if (name.starts_with("decimal(")) return ParseType(name);
  Fail(ErrorCode::kUnsupported, "Column '{}' has the Iceberg type {}, which lochan does not support.", column,
       Excerpt(name));
}

Value ParseDefault(const Field& field, const json& value) {
  if (field.type.kind == kRow && value.is_object() && value.empty()) return std::int64_t{1};
  if (field.type.is_nested())
    Fail(ErrorCode::kUnsupported, "Column '{}' has a nested default value, which lochan does not support.",
         field.name);
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const std::optional<Value> parsed =
      field.type.is_bytes() ? std::optional<Value>(DecodeHex(text)) : ParseValue(field.type, text);
  if (!parsed)
    Fail(ErrorCode::kCorrupt, "the default {} of column '{}' is not of its type", Excerpt(text), field.name);
  return *parsed;
}

Field ParseField(std::string name, const json& id, const json& type, Defaults& defaults, int depth);

std::vector<Field> ParseFields(const json& parent, Defaults& defaults, int depth) {
  std::vector<Field> fields;
  for (const json& node : parent.at("fields")) {
    Field& field =
        fields.emplace_back(ParseField(node.at("name"), node.at("id"), node.at("type"), defaults, depth));
    field.type.nullable = !node.value("required", false);
    if (node.contains("doc") && node["doc"].is_string()) field.comment = node["doc"];
    if (const json value = node.value("write-default", json()); value.is_primitive() && !value.is_null())
      field.default_value = value.is_string() ? value.get<std::string>() : value.dump();
    if (node.contains("initial-default") && !node["initial-default"].is_null())
      defaults[field.id] = ParseDefault(field, node["initial-default"]);
  }
  return fields;
}

Field ParseField(std::string name, const json& id, const json& type, Defaults& defaults, int depth) {
  if (depth >= DataType::kMaxDepth)
    Fail(ErrorCode::kCorrupt, "its types nest more than {} deep", DataType::kMaxDepth);
  Field field{.name = std::move(name), .id = id};
  const auto child = [&](const std::string& part) {
    Field inside = ParseField(part, type.at(part + "-id"), type.at(part), defaults, depth + 1);
    inside.type.nullable = !type.value(part + "-required", false);
    return inside;
  };
  if (type.is_string()) {
    field.type = ParsePrimitive(type, field.name);
  } else if (type.at("type") == "struct") {
    field.type = {.kind = kRow, .children = ParseFields(type, defaults, depth + 1)};
  } else if (type.at("type") == "list") {
    field.type = {.kind = kArray, .children = {child("element")}};
  } else {
    field.type = {.kind = kMap, .children = {child("key"), child("value")}};
  }
  return field;
}

}  // namespace

std::vector<Field> ParseSchema(const json& schema, Defaults& defaults) {
  return ParseFields(schema, defaults, 0);
}

NameMapping ParseNameMapping(const json& fields) {
  NameMapping parent;
  for (const json& node : fields) {
    NameMapping& child = parent.children.emplace_back(
        node.contains("fields") ? ParseNameMapping(node["fields"]) : NameMapping());
    child.names = node.at("names");
    if (node.contains("field-id") && !node["field-id"].is_null()) child.id = node["field-id"];
  }
  return parent;
}

Field AsIcebergColumn(Field column) {
  DataType& type = column.type;
  if (type.kind == kTime && type.precision > 6) CheckStorable(column, 6);
  if (type.kind == kTinyInt || type.kind == kSmallInt) type.kind = kInt;
  if (type.kind == kChar) type.kind = kVarChar;
  if (type.kind == kVarChar || type.kind == kVarBinary) type.precision = DataType::kUnbounded;
  if (type.is_timestamp()) type.precision = std::max(6, type.stored_digits());
  if (type.kind == kTime) type.precision = 6;
  if (type.kind == kTime) type.flavor = DataType::Flavor::kMicroseconds;
  if (type.flavor == DataType::Flavor::kUtcClock || type.flavor == DataType::Flavor::kDuration)
    type.flavor = DataType::Flavor::kPlain;
  if (type.kind == kMap)
    type.children[0].type.nullable = true;  // A key is never null, and that is not spelled out.
  for (Field& child : type.children) child = AsIcebergColumn(std::move(child));
  return column;
}

std::string NameOfType(const DataType& type) {
  if (type.flavor == DataType::Flavor::kUuid) return "uuid";
  if (type.flavor == DataType::Flavor::kUnknown) return "unknown";
  if (type.is_opaque()) return Lower(DataType{.flavor = type.flavor}.ToString());
  if (type.is_timestamp())
    return Format("timestamp{}{}", type.kind == kTimestampLtz ? "tz" : "", type.precision > 6 ? "_ns" : "");
  if (type.kind == kDecimal) return Format("decimal({}, {})", type.precision, type.scale);
  if (type.kind == kBinary) return Format("fixed[{}]", type.precision);
  static const std::map<TypeKind, std::string> kNames = {
      {kBoolean, "boolean"}, {kInt, "int"},        {kBigInt, "long"},
      {kFloat, "float"},     {kDouble, "double"},  {kDate, "date"},
      {kTime, "time"},       {kVarChar, "string"}, {kVarBinary, "binary"}};
  return kNames.at(type.kind);
}

void ForEachField(const std::vector<Field>& columns,
                  const std::function<void(const Field&, const ColumnPath&)>& visit) {
  ColumnPath path;
  const std::function<void(const std::vector<Field>&)> descend = [&](const std::vector<Field>& fields) {
    for (const Field& field : fields) {
      path.push_back(field.name);
      visit(field, path);
      descend(field.type.children);
      path.pop_back();
    }
  };
  descend(columns);
}

std::string EncodeValue(const DataType& type, const Value& value) {
  const auto bytes_of = [](auto number) {
    return std::string(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (type.flavor != DataType::Flavor::kUuid) return *text;
    std::string digits = *text;
    std::erase(digits, '-');
    return DecodeHex(digits).value_or("");
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) return ToBigEndian(*unscaled);
  if (const auto* real = std::get_if<double>(&value))
    return type.kind == kFloat ? bytes_of(static_cast<float>(*real)) : bytes_of(*real);
  const std::int64_t number = std::get<std::int64_t>(value);
  if (type.kind == kBoolean) return bytes_of(number != 0);
  return type.kind == kInt || type.kind == kDate ? bytes_of(static_cast<std::int32_t>(number))
                                                 : bytes_of(number);
}

Value DecodeValue(const DataType& type, std::string_view bytes) {
  if (type.flavor == DataType::Flavor::kUuid) return bytes.size() == 16 ? Value(FormatUuid(bytes)) : Value();
  if (type.is_text() || type.is_bytes()) return std::string(bytes);
  if (bytes.empty() || bytes.size() > 16 || type.is_nested()) return {};
  if (type.kind == kBoolean) return std::int64_t{bytes[0] != 0 ? 1 : 0};
  if (type.kind == kDecimal) return FromBigEndian(bytes);
  if (bytes.size() == 8)
    return type.is_floating() ? Value(LittleEndian<double>(bytes)) : Value(LittleEndian<std::int64_t>(bytes));
  if (bytes.size() != 4) return {};
  if (type.is_floating()) return double{LittleEndian<float>(bytes)};
  // A timestamp of four bytes was a date when it was written.
  const Int128 value = LittleEndian<std::int32_t>(bytes) *
                       (type.is_timestamp() ? 86400 * PowerOfTen(type.stored_digits()) : 1);
  return value >= INT64_MIN && value <= INT64_MAX ? Value(static_cast<std::int64_t>(value)) : Value();
}

std::optional<Field> PathTo(const Field& column, std::int32_t id) {
  if (column.id == id) return column.type.is_nested() ? std::nullopt : std::optional(column);
  if (column.type.kind != kRow) return std::nullopt;
  for (const Field& child : column.type.children) {
    if (std::optional<Field> path = PathTo(child, id))
      return Field{column.name, {.kind = kRow, .children = {std::move(*path)}}, "", column.id};
  }
  return std::nullopt;
}

const Field& LeafOf(const Field& path) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the leaf is part of the path.
  return path.type.kind == kRow ? LeafOf(path.type.children[0]) : path;
}

}  // namespace lochan::iceberg

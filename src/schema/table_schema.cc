#include "schema/table_schema.h"

#include <ranges>
#include "base/encoding/hex.h"
#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/sql_cursor.h"
#include "base/text.h"
#include "options/option_list.h"

namespace lochan {
namespace {

using nlohmann::json;

constexpr int kPaimonSchemaVersion = 3;

json FieldsToJson(const std::vector<Field>& fields);
std::vector<Field> FieldsFromJson(const json& fields, int depth);

json TypeToJson(const DataType& type) {
  const std::string suffix = type.nullable ? "" : " NOT NULL";
  if (type.flavor == DataType::Flavor::kMultiset)
    return {{"type", "MULTISET" + suffix}, {"element", TypeToJson(type.children[0].type)}};
  switch (type.kind) {
    case TypeKind::kArray:
      return {{"type", "ARRAY" + suffix}, {"element", TypeToJson(type.children[0].type)}};
    case TypeKind::kMap:
      return {{"type", "MAP" + suffix},
              {"key", TypeToJson(type.children[0].type)},
              {"value", TypeToJson(type.children[1].type)}};
    case TypeKind::kRow:
      return {{"type", "ROW" + suffix}, {"fields", FieldsToJson(type.children)}};
    default:
      return type.ToString();
  }
}

DataType TypeFromJson(const json& node, int depth) {
  if (node.is_string()) {
    const auto text = node.get<std::string>();
    if (!text.starts_with("VARIANT") && !text.starts_with("BLOB")) return ParseType(text);
    return {.kind = TypeKind::kVarBinary,
            .nullable = !text.ends_with("NOT NULL"),
            .flavor = text.starts_with("BLOB") ? DataType::Flavor::kBlob : DataType::Flavor::kVariant};
  }
  if (depth >= DataType::kMaxDepth)
    Fail(ErrorCode::kCorrupt, "its types nest more than {} deep.", DataType::kMaxDepth);
  const auto name = node.at("type").get<std::string>();
  const auto child = [&](const char* key) { return Field{key, TypeFromJson(node.at(key), depth + 1)}; };
  DataType type{.nullable = !name.ends_with("NOT NULL")};
  if (name.starts_with("ARRAY")) {
    type.kind = TypeKind::kArray;
    type.children = {child("element")};
  } else if (name.starts_with("MULTISET")) {
    type.kind = TypeKind::kVarBinary;
    type.flavor = DataType::Flavor::kMultiset;
    type.children = {child("element")};
  } else if (name.starts_with("MAP")) {
    type.kind = TypeKind::kMap;
    type.children = {child("key"), child("value")};
  } else if (name.starts_with("ROW")) {
    type.kind = TypeKind::kRow;
    type.children = FieldsFromJson(node.at("fields"), depth + 1);
  } else {
    Fail(ErrorCode::kUnsupported, "lochan has no type {}.", name);
  }
  return type;
}

// Java takes one pair of quotes off a default, and reads bytes as text.
std::string DefaultToJson(const std::string& value, const DataType& type) {
  if (type.is_bytes()) return Format("'{}'", DecodeHex(value).value_or(value));
  return type.is_text() ? Format("'{}'", value) : value;
}

std::string DefaultFromJson(std::string text, const DataType& type) {
  if (text.size() > 1 && text.starts_with('\'') && text.ends_with('\''))
    text = text.substr(1, text.size() - 2);
  return type.is_bytes() ? EncodeHex(text) : text;
}

json FieldsToJson(const std::vector<Field>& fields) {
  json result = json::array();
  for (const Field& field : fields) {
    result.push_back({{"id", field.id}, {"name", field.name}, {"type", TypeToJson(field.type)}});
    if (!field.comment.empty()) result.back()["description"] = field.comment;
    if (const std::string value = DefaultToJson(field.default_value.value_or(""), field.type);
        field.default_value && IsUtf8(value))
      result.back()["defaultValue"] = value;
  }
  return result;
}

std::string OptionalText(const json& node, const char* key) {
  return node.contains(key) && node[key].is_string() ? node[key].get<std::string>() : "";
}

std::vector<Field> FieldsFromJson(const json& fields, int depth) {
  std::vector<Field> result;
  for (const json& field : fields) {
    result.push_back({field.at("name"), TypeFromJson(field.at("type"), depth),
                      OptionalText(field, "description"), field.at("id")});
    if (field.value("defaultValue", json()).is_string())
      result.back().default_value = DefaultFromJson(field["defaultValue"], result.back().type);
  }
  return result;
}

std::int32_t HighestId(const std::vector<Field>& fields) {
  std::int32_t highest = -1;
  for (const Field& field : fields) highest = std::max({highest, field.id, HighestId(field.type.children)});
  return highest;
}

// Only the fields of rows have ids of their own.
void AssignIds(std::vector<Field>& fields, bool named, std::int32_t& highest) {
  for (Field& field : fields) {
    if (named && field.id < 0) field.id = ++highest;
    AssignIds(field.type.children, field.type.kind == TypeKind::kRow, highest);
  }
}

}  // namespace

std::string KeyTerm::ToSql() const {
  std::string path = Join(std::ranges::to<std::vector>(column | std::views::transform(QuoteName)), ".");
  if (transform == "identity") return path;
  const std::size_t bracket = transform.find('[');
  if (bracket == std::string::npos)
    return Format("{}{}({})", transform, transform == "void" ? "" : "s", path);
  return Format("{}({}, {})", transform.substr(0, bracket),
                transform.substr(bracket + 1, transform.size() - bracket - 2), path);
}

std::vector<int> TableSchema::PartitionColumns() const {
  std::vector<int> columns;
  for (const std::string& key : partition_keys) {
    columns.push_back(FindField(fields, key));
    if (columns.back() < 0)
      Fail(ErrorCode::kCorrupt, "The partition key '{}' is not a column of its table.", key);
  }
  return columns;
}

std::vector<Field> TableSchema::PartitionFields() const { return FieldsAt(*this, PartitionColumns()); }

int TableSchema::TimeDigitsOf(const Field& column) const {
  const bool is_partition_key = std::ranges::contains(partition_keys, column.name);
  return options.Is(option::kType, "format-table") && !is_partition_key ? 6 : 3;
}

void TableSchema::AssignFieldIds() {
  highest_field_id = std::max(highest_field_id, HighestId(fields));
  AssignIds(fields, true, highest_field_id);
}

json TableSchema::ToJson() const {
  json result = {{"version", kPaimonSchemaVersion},
                 {"fields", FieldsToJson(fields)},
                 {"highestFieldId", std::max(highest_field_id, HighestId(fields))},
                 {"partitionKeys", partition_keys},
                 {"primaryKeys", primary_keys},
                 {"options", options.values()}};
  if (!comment.empty()) result["comment"] = comment;
  return result;
}

TableSchema TableSchema::FromJson(const json& json) {
  return {FieldsFromJson(json.at("fields"), 0),
          json.at("partitionKeys"),
          Options(json.at("options").get<Options::Map>()),
          OptionalText(json, "comment"),
          json.at("primaryKeys"),
          json.at("highestFieldId")};
}

std::vector<Field> FieldsAt(const TableSchema& schema, const std::vector<int>& columns) {
  std::vector<Field> fields;
  for (const int column : columns) fields.push_back(schema.fields[column]);
  return fields;
}

}  // namespace lochan

// Turns a change of a table's columns into a new Iceberg schema.

#include <algorithm>
#include <cmath>

#include "base/encoding/hex.h"
#include "base/errors.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

bool IsPromotion(const DataType& from, const DataType& to, int format_version) {
  using enum TypeKind;
  if (from.flavor == DataType::Flavor::kUnknown) return !to.is_nested();
  if (from.kind == kDecimal && to.kind == kDecimal)
    return from.scale == to.scale && from.precision <= to.precision;
  if (from.kind == kDate) return to.kind == kTimestamp && format_version >= 3;
  return (from.kind == kInt && to.kind == kBigInt) || (from.kind == kFloat && to.kind == kDouble);
}

json DefaultAsJson(const Field& field) {
  const DataType& type = field.type;
  const Value value = DefaultOf(field);
  if (type.kind == TypeKind::kBoolean) return std::get<std::int64_t>(value) != 0;
  if (type.is_integer()) return std::get<std::int64_t>(value);
  if (type.is_floating() && std::isfinite(std::get<double>(value))) return std::get<double>(value);
  const bool is_misfit =
      type.is_floating() ||
      (type.kind == TypeKind::kBinary && std::ssize(std::get<std::string>(value)) != type.precision) ||
      (type.flavor == DataType::Flavor::kUuid && EncodeValue(type, value).size() != 16);
  if (is_misfit)
    Fail(ErrorCode::kInvalidArgument,
         "Iceberg cannot store {} as the default of column '{}'. Choose another.",
         Excerpt(*field.default_value), field.name);
  if (type.is_bytes()) return Upper(EncodeHex(std::get<std::string>(value)));
  if (type.flavor == DataType::Flavor::kUuid) return FormatUuid(EncodeValue(type, value));
  std::string text = FormatValue(type, value, Spelling::kIso);
  if (type.kind == TypeKind::kTimestampLtz) text.replace(text.size() - 1, 1, "+00:00");
  return text;
}

// Spells the columns as a schema's JSON. A field that the table has keeps whatever else its JSON says.
class SchemaBuilder {
 public:
  SchemaBuilder(const json& old_schema, std::int32_t last_id, int format_version, OldRows old_rows)
      : last_id_(last_id), format_version_(format_version), old_rows_(old_rows) {
    if (old_schema.is_null()) return;
    std::map<std::int32_t, Value> defaults;
    ForEachField(ParseSchema(old_schema, defaults),
                 [&](const Field& field, const ColumnPath& /*path*/) { old_fields_[field.id] = field; });
    Remember(old_schema);
  }

  std::int32_t last_id() const { return last_id_; }

  // `has_rows` says whether stored rows may have the struct, and so lack a new field of it.
  json Struct(std::vector<Field>& fields, const std::string& owner, bool has_rows) {
    if (fields.empty())
      Fail(ErrorCode::kInvalidArgument, "{} would have no column left. Drop it whole instead.",
           owner.empty() ? "The table" : Excerpt(owner));
    CheckDistinctNames(fields);
    Number(fields);
    json nodes = json::array();
    for (Field& field : fields) {
      const bool is_new = !old_fields_.contains(field.id);
      json node = is_new ? json::object() : old_nodes_.at(field.id);
      node.update({{"id", field.id},
                   {"name", field.name},
                   {"required", !field.type.nullable},
                   {"type", TypeOf(field)}});
      node.erase("doc");
      if (!field.comment.empty()) node["doc"] = field.comment;
      if (field.default_value != (is_new ? std::nullopt : old_fields_.at(field.id).default_value))
        SetDefault(field, owner, is_new && has_rows, node);
      if (!is_new) PromoteDefaults(field, node);
      if (is_new && has_rows && !field.type.nullable && !field.default_value) {
        Fail(ErrorCode::kInvalidArgument,
             "The new column '{}' is null in the rows that exist. Leave out NOT NULL{}.", field.name,
             format_version_ >= 3 ? ", or give it a DEFAULT" : "");
      }
      nodes.push_back(std::move(node));
    }
    return {{"type", "struct"}, {"fields", std::move(nodes)}};
  }

 private:
  void Remember(const json& type) {
    for (const json& node : Optional(type, "fields")) {
      old_nodes_[node.at("id")] = node;
      Remember(node.at("type"));
    }
    for (const std::string part : {"element", "key", "value"}) {
      if (!type.contains(part)) continue;
      old_nodes_[type.at(part + "-id")] = {{"type", type[part]}};
      Remember(type[part]);
    }
  }

  // As in Java, the fields of one level get their ids before any field inside them.
  void Number(std::vector<Field>& fields) {
    for (Field& field : fields) {
      if (!old_fields_.contains(field.id)) field.id = ++last_id_;
    }
  }

  void SetDefault(const Field& field, const std::string& owner, bool is_initial_too, json& node) const {
    node.erase("write-default");
    if (!field.default_value) return;
    RequireVersion3(field, "a DEFAULT", "leave it out");
    if (!owner.empty())
      Fail(ErrorCode::kUnsupported,
           "lochan does not support a default inside a nested column. Leave out that of '{}'.", field.name);
    node["write-default"] = DefaultAsJson(field);
    if (is_initial_too) node["initial-default"] = node["write-default"];
  }

  // A date's default must be spelled as a timestamp once its column is one.
  void PromoteDefaults(const Field& field, json& node) const {
    if (old_fields_.at(field.id).type.kind != TypeKind::kDate || !field.type.is_timestamp()) return;
    for (const char* key : {"initial-default", "write-default"}) {
      if (Optional(node, key).is_string())
        node[key] = DefaultAsJson({field.name, field.type, "", field.id, node[key].get<std::string>()});
    }
  }

  void RequireVersion3(const Field& field, std::string_view what, std::string_view otherwise) const {
    if (format_version_ >= 3) return;
    Fail(ErrorCode::kUnsupported,
         "Column '{}' has {}, which Iceberg has only from format version 3 on. Set the table's "
         "'format-version' to '3' (in sys.migrate, format_version => 3), or {}.",
         field.name, what, otherwise);
  }

  json TypeOf(Field& field) {
    DataType& type = field.type;
    const Field* old = old_fields_.contains(field.id) ? &old_fields_.at(field.id) : nullptr;
    if (type.kind == TypeKind::kRow)
      return Struct(type.children, field.name, old != nullptr && old_rows_ == OldRows::kStay);
    if (type.is_nested()) return Collection(field, old);
    if (old != nullptr && NameOfType(old->type) == NameOfType(type))
      return old_nodes_.at(field.id).at("type");
    if (old != nullptr && !IsPromotion(old->type, type, format_version_)) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' cannot go from {} to {}. Iceberg widens only INT to BIGINT, FLOAT to DOUBLE, the "
           "digits of a DECIMAL, and in format "
           "version 3 DATE to TIMESTAMP. For others, use CREATE OR REPLACE TABLE ... AS SELECT with a CAST.",
           field.name, old->type.ToString(), type.ToString());
    }
    if (type.is_timestamp() && type.precision > 6)
      RequireVersion3(field, "nanoseconds", "cast it to microseconds");
    return NameOfType(type);
  }

  json Collection(Field& field, const Field* old) {
    std::vector<Field>& parts = field.type.children;
    if (old != nullptr) {
      const std::vector<Field>& before = old->type.children;
      const bool has_other_key = field.type.kind == TypeKind::kMap && !parts.empty() &&
                                 before[0].type.is_nested() &&
                                 before[0].type.ToString() != parts[0].type.ToString();
      if (FieldNames(parts) != FieldNames(before) || has_other_key) {
        Fail(ErrorCode::kUnsupported,
             "The element, key or value of '{}' cannot be added, dropped, moved or renamed, nor the fields "
             "of a key changed. Change a field "
             "inside an element or a value, as in {}.{}.name.",
             field.name, field.name, before.back().name);
      }
    }
    Number(parts);
    json node = {{"type", field.type.kind == TypeKind::kMap ? "map" : "list"}};
    for (Field& part : parts) {
      if (part.default_value) SetDefault(part, field.name, false, node);
      node.update({{part.name + "-id", part.id}, {part.name, TypeOf(part)}});
      if (part.name != "key") node[part.name + "-required"] = !part.type.nullable;
    }
    return node;
  }

  std::int32_t last_id_;
  const int format_version_;
  const OldRows old_rows_;
  std::map<std::int32_t, Field> old_fields_;
  std::map<std::int32_t, json> old_nodes_;
};

// Flink's upserts go by the identifier fields, which must stay, and stay NOT NULL.
json IdentifiersAmong(const json& identifiers, const std::vector<Field>& columns, OldRows old_rows) {
  json kept = json::array();
  ForEachField(columns, [&](const Field& field, const ColumnPath& /*path*/) {
    if (!field.type.nullable && std::ranges::contains(identifiers, json(field.id))) kept.push_back(field.id);
  });
  if (kept.size() == identifiers.size()) return identifiers;
  if (old_rows == OldRows::kGo) return json::array();
  Fail(ErrorCode::kUnsupported,
       "The column is one of the table's identifier fields, so it must stay, and stay NOT NULL. Run DROP "
       "IDENTIFIER FIELDS in Spark first.");
}

}  // namespace

void AddColumnUpdates(const json& document, int format_version, std::vector<Field>& columns, OldRows old_rows,
                      Updates& updates) {
  const json old = SchemaIn(document, document.at("current-schema-id"));
  SchemaBuilder builder(old, document.at("last-column-id"), format_version, old_rows);
  json schema = old.is_null() ? json::object() : old;
  schema.update(builder.Struct(columns, "", old_rows == OldRows::kStay));
  for (const Field& column : columns) {
    CheckStorable(column, 6);
    if (format_version >= 3 && (column.name == "_row_id" || column.name == "_last_updated_sequence_number"))
      Fail(ErrorCode::kInvalidArgument,
           "Format version 3 keeps the name '{}' for row lineage. Rename the column.", column.name);
  }
  if (schema.contains("identifier-field-ids"))
    schema["identifier-field-ids"] = IdentifiersAmong(schema["identifier-field-ids"], columns, old_rows);
  if (schema == old) return;

  int id = 0;
  for (const json& other : document.at("schemas")) {
    // A catalog would not add a schema that the table has had before.
    if (IsSameSchema(other, schema)) {
      updates.push_back({{"action", "set-current-schema"}, {"schema-id", other.value("schema-id", 0)}});
      return;
    }
    id = std::max(id, other.value("schema-id", 0) + 1);
  }
  schema["schema-id"] = id;
  updates.push_back(
      {{"action", "add-schema"}, {"schema", std::move(schema)}, {"last-column-id", builder.last_id()}});
  updates.push_back({{"action", "set-current-schema"}, {"schema-id", id}});
}

}  // namespace lochan::iceberg

#include "catalog/hive/columns.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/hive_types.h"

namespace lochan::hive {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;
constexpr std::string_view kPart = "lochan.schema.";
// The longest parameter value and column comment that the metastore's database can store.
constexpr std::size_t kMaxParameter = 4000;
constexpr std::size_t kMaxComment = 255;

// Truncates a comment to kMaxComment bytes without splitting a UTF-8 character.
std::string_view Shortened(std::string_view comment) {
  std::size_t size = std::min(comment.size(), kMaxComment);
  while (size > 0 && size < comment.size() && (comment[size] & 0xC0) == 0x80) --size;
  return comment.substr(0, size);
}

Thrift ColumnOf(const Field& field, std::string_view time) {
  Thrift column =
      Thrift::Struct({Thrift::Text(Lower(field.name)), Thrift::Text(HiveTypeOf(field.type, time))});
  if (!field.comment.empty()) column.Set(column_field::kComment, Thrift::Text(Shortened(field.comment)));
  return column;
}

TableSchema StoredSchema(const TextMap& parameters) {
  std::string text;
  for (int part = 0; parameters.contains(Format("{}{}", kPart, part)); ++part)
    text += parameters.at(Format("{}{}", kPart, part));
  if (text.empty()) return {};
  try {
    const json stored = ParseJson(text);
    if (const int version = stored.at("version"); version > kVersion)
      Fail(ErrorCode::kUnsupported, "a definition of format version {}, from a newer lochan", version);
    return TableSchema::FromJson(stored.at("schema"));
  } catch (const json::exception&) {
    Fail(ErrorCode::kUnsupported, "damaged parameters '{}*'", kPart);
  }
}

// Starts from lochan's stored field, which is more precise. Takes Hive's type or comment only where it no
// longer matches the stored one.
Field FieldOf(const Thrift& column, const TableSchema& stored, std::string_view time) {
  const std::string& name = column[column_field::kName].text();
  const std::string& type = column[column_field::kType].text();
  const std::string& comment = column[column_field::kComment].text();
  const int position = FindField(stored.fields, name);
  Field field = position >= 0 ? stored.fields[position] : Field{name};
  if (position < 0 || !EqualsIgnoreCase(HiveTypeOf(field.type, time), type)) field.type = ParseHiveType(type);
  // Glue has a space for a line break.
  const auto flattened = [](unsigned char c) { return std::max<unsigned char>(c, ' '); };
  if (!std::ranges::equal(comment, Shortened(field.comment), {}, flattened, flattened))
    field.comment = comment;
  return field;
}

}  // namespace

Thrift DataColumns(const TableSchema& schema, const std::vector<std::string>& keys, std::string_view time) {
  std::vector<Thrift> columns;
  for (const Field& field : schema.fields) {
    if (!std::ranges::contains(keys, Lower(field.name), Lower)) columns.push_back(ColumnOf(field, time));
  }
  return Thrift::Structs(std::move(columns));
}

Thrift KeyColumns(const TableSchema& schema) {
  std::vector<Thrift> columns;
  for (const Field& key : schema.PartitionFields()) columns.push_back(ColumnOf(key, "string"));
  return Thrift::Structs(std::move(columns));
}

void StoreSchema(const TableSchema& schema, TextMap& parameters) {
  std::erase_if(parameters, [](const auto& entry) { return entry.first.starts_with(kPart); });
  // The JSON is escaped to ASCII, since the metastore's database may not store other characters.
  const std::string text = json{{"version", kVersion}, {"schema", schema.ToJson()}}.dump(-1, ' ', true);
  for (std::size_t part = 0; part * kMaxParameter < text.size(); ++part)
    parameters[Format("{}{}", kPart, part)] = text.substr(part * kMaxParameter, kMaxParameter);
}

TableSchema SchemaOf(const Thrift& table, std::string_view time) {
  const TableSchema stored = StoredSchema(table[table_field::kParameters].map());
  TableSchema schema{.options = stored.options, .highest_field_id = stored.highest_field_id};
  for (const Thrift& column : table[table_field::kStorage][storage_field::kColumns].items())
    schema.fields.push_back(FieldOf(column, stored, time));
  // lochan shortens the list for a moment when it changes the columns, and may have died then.
  if (schema.fields.empty()) {
    std::ranges::copy_if(stored.fields, std::back_inserter(schema.fields), [&](const Field& field) {
      return !std::ranges::contains(stored.partition_keys, field.name);
    });
  }
  if (schema.fields.empty()) Fail(ErrorCode::kUnsupported, "no columns");
  // Hive lists partition keys last. Move each back to its declared position; the data columns keep the order
  // that they have in the files.
  std::multimap<std::size_t, Field> keys;
  for (const Thrift& column : table[table_field::kPartitionKeys].items()) {
    Field key = FieldOf(column, stored, "string");
    schema.partition_keys.push_back(key.name);
    const auto position = static_cast<std::size_t>(FindField(stored.fields, key.name));
    keys.emplace(position, std::move(key));
  }
  for (const auto& [position, key] : keys) {
    schema.fields.insert(
        schema.fields.begin() + static_cast<std::ptrdiff_t>(std::min(position, schema.fields.size())), key);
  }
  schema.AssignFieldIds();
  return schema;
}

}  // namespace lochan::hive

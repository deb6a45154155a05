#include "server/iceberg/validate.h"

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg_server {
namespace {

using iceberg::Optional;
using nlohmann::json;

// `members` are separated by spaces, and one that ends in `?` may be missing.
void CheckMembers(const json& node, std::string_view members, bool (json::*is_right)() const noexcept,
                  std::string_view what) {
  for (std::string_view key : Split(members, ' ')) {
    const bool is_optional = key.ends_with('?');
    key.remove_suffix(is_optional ? 1 : 0);
    const json& value = Optional(node, key);
    const bool is_too_large = value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX;
    if (is_too_large || (!(value.*is_right)() && !(is_optional && value.is_null())))
      Fail(ErrorCode::kInvalidArgument, "The request needs {} as '{}'. Mend it.", what, key);
  }
}

void CheckNumbers(const json& node, std::string_view keys) {
  CheckMembers(node, keys, &json::is_number_integer, "a whole number");
}
void CheckTexts(const json& node, std::string_view keys) {
  CheckMembers(node, keys, &json::is_string, "a text");
}
void CheckLists(const json& node, std::string_view keys) {
  CheckMembers(node, keys, &json::is_array, "a list");
}

void CheckOneOf(const json& node, const char* key, std::string_view choices) {
  if (!std::ranges::contains(Split(choices, ' '), node.at(key).get<std::string>()))
    Fail(ErrorCode::kInvalidArgument, "The request's '{}' is {}. Give one of: {}.", key,
         Excerpt(node[key].get<std::string>()), choices);
}

// The format version that first had a type that is not nested. Refuses one that Iceberg lacks.
int FirstVersionWith(const std::string& type) {
  constexpr std::size_t kLongest = 500;
  static const std::regex kOfFirst(
      R"(boolean|int|long|float|double|date|time|timestamp|timestamptz|string|uuid|binary|fixed\[\s*\d{1,9}\s*\])"
      R"(|decimal\(\s*([12]?\d|3[0-8])\s*,\s*\d{1,2}\s*\))");
  static const std::regex kOfThird(
      R"(unknown|variant|timestamp_ns|timestamptz_ns|(geometry|geography)(\(.*\))?)");
  if (type.size() <= kLongest && std::regex_match(type, kOfFirst)) return 1;
  if (type.size() <= kLongest && std::regex_match(type, kOfThird)) return 3;
  Fail(ErrorCode::kInvalidArgument, "Iceberg has no type {}. Choose another.", Excerpt(type));
}

// Returns the format version that the type needs.
int CheckType(const json& type) {
  if (type.is_string()) return FirstVersionWith(type);
  CheckOneOf(type, "type", "struct list map");
  if (type["type"] == "list") {
    CheckNumbers(type, "element-id");
    type.at("element-required").get<bool>();
    return CheckType(type.at("element"));
  }
  if (type["type"] == "map") {
    CheckNumbers(type, "key-id value-id");
    type.at("value-required").get<bool>();
    return std::max(CheckType(type.at("key")), CheckType(type.at("value")));
  }
  CheckLists(type, "fields");
  int version = 1;
  std::set<std::string> names;
  for (const json& field : type["fields"]) {
    CheckNumbers(field, "id");
    CheckTexts(field, "name doc?");
    field.at("required").get<bool>();
    if (!names.insert(field["name"].get<std::string>()).second)
      Fail(ErrorCode::kInvalidArgument, "The schema has the name {} twice. Rename one.",
           Excerpt(field["name"].get<std::string>()));
    version = std::max(
        {version, CheckType(field.at("type")), Optional(field, "initial-default").is_null() ? 1 : 3});
  }
  return version;
}

std::set<std::int64_t> FieldIdsOf(json schema) {
  std::set<std::int64_t> ids;
  iceberg::ForEachFieldId(schema, [&](const json& id) {
    if (id < 0 || id > INT32_MAX || !ids.insert(id.get<std::int64_t>()).second)
      Fail(ErrorCode::kInvalidArgument,
           "The field id {} is out of range, or is used twice. Give each its own.", id.dump());
  });
  return ids;
}

void CheckTransformed(const json& field) {
  CheckNumbers(field, "source-id");
  const std::string name = field.at("transform");
  if (iceberg::Transform::Parse(name).kind == iceberg::Transform::Kind::kUnknown)
    Fail(ErrorCode::kInvalidArgument, "lochan does not know the transform {}. Choose another.",
         Excerpt(name));
}

void CheckSpec(const json& spec) {
  CheckLists(spec, "fields");
  std::set<json> names;
  std::set<json> ids;
  for (const json& field : spec["fields"]) {
    CheckTransformed(field);
    CheckTexts(field, "name");
    CheckNumbers(field, "field-id?");
    const json& id = Optional(field, "field-id");
    if (!names.insert(field["name"]).second || (!id.is_null() && !ids.insert(id).second))
      Fail(ErrorCode::kInvalidArgument, "The partition spec has a name or a field id twice. Mend it.");
  }
}

void CheckSortOrder(const json& order) {
  CheckLists(order, "fields");
  for (const json& field : order["fields"]) {
    CheckTransformed(field);
    CheckOneOf(field, "direction", "asc desc");
    CheckOneOf(field, "null-order", "nulls-first nulls-last");
  }
}

void CheckSnapshot(const json& snapshot) {
  CheckNumbers(
      snapshot,
      "snapshot-id timestamp-ms parent-snapshot-id? sequence-number? schema-id? first-row-id? added-rows?");
  CheckTexts(snapshot, "manifest-list key-id?");
  if (Optional(snapshot, "summary").is_null()) return;
  for (const json& value : snapshot["summary"].get_ref<const json::object_t&>() | std::views::values)
    value.get_ref<const std::string&>();
}

void CheckRef(const json& ref) {
  CheckNumbers(ref, "snapshot-id max-ref-age-ms? max-snapshot-age-ms? min-snapshots-to-keep?");
  for (const std::string_view key : Split("max-ref-age-ms max-snapshot-age-ms min-snapshots-to-keep", ' ')) {
    const json& value = Optional(ref, key);
    if (!value.is_null() && (value <= 0 || (ref.at("type") == "tag" && key != "max-ref-age-ms")))
      Fail(ErrorCode::kInvalidArgument, "The ref cannot have '{}' = {}. Leave it out.", key, value.dump());
  }
}

void CheckStatistics(const json& file) {
  CheckNumbers(file, "snapshot-id file-size-in-bytes file-footer-size-in-bytes");
  CheckTexts(file, "statistics-path");
  CheckLists(file, "blob-metadata");
  for (const json& blob : file["blob-metadata"]) {
    CheckNumbers(blob, "snapshot-id sequence-number");
    CheckTexts(blob, "type");
    blob.at("fields").get<std::vector<int>>();
  }
}

const json& CurrentOf(const json& document, const char* list, const char* id, const char* current) {
  for (const json& item : document.at(list)) {
    if (item.value(id, 0) == document.at(current)) return item;
  }
  Fail(ErrorCode::kInvalidArgument, "The table would have no '{}'. Add one of its '{}', and choose it.",
       current, list);
}

// The types are those that lochan knows, and a column of any other is taken on trust.
void CheckTransformsFit(const json& document, const json& schema, const json& fields) {
  const iceberg::Metadata table = iceberg::Metadata::Of({{"format-version", document.at("format-version")},
                                                         {"location", ""},
                                                         {"schema", schema},
                                                         {"partition-spec", fields}});
  for (const iceberg::PartitionField& field : table.Spec(0).fields) {
    const auto kind = field.transform.kind;
    if (kind > iceberg::Transform::Kind::kIdentity && !field.transform.Takes(field.source_type))
      Fail(ErrorCode::kInvalidArgument, "A transform does not fit field {}, which is {}. Choose another.",
           field.source_id, field.source_type.ToString());
  }
}

}  // namespace

void CheckSchema(const json& schema) {
  json typed = schema;
  typed["type"] = "struct";
  CheckType(typed);
  const std::set<std::int64_t> ids = FieldIdsOf(typed);
  CheckNumbers(schema, "schema-id?");
  CheckLists(schema, "identifier-field-ids?");
  for (const std::int64_t id : Optional(schema, "identifier-field-ids")) {
    if (!ids.contains(id))
      Fail(ErrorCode::kInvalidArgument, "The schema lacks its identifier field {}. Mend it.", id);
  }
}

void CheckUpdate(const json& update) {
  const std::string action = update.at("action");
  if (action == "add-schema") CheckSchema(update.at("schema"));
  if (action == "add-spec") CheckSpec(update.at("spec"));
  if (action == "add-sort-order") CheckSortOrder(update.at("sort-order"));
  if (action == "add-snapshot") CheckSnapshot(update.at("snapshot"));
  if (action == "set-snapshot-ref") CheckRef(update);
  if (action == "set-statistics") CheckStatistics(update.at("statistics"));
  if (action == "set-partition-statistics") {
    CheckNumbers(update.at("partition-statistics"), "snapshot-id file-size-in-bytes");
    CheckTexts(update["partition-statistics"], "statistics-path");
  }
  if (action == "add-encryption-key")
    CheckTexts(update.at("encryption-key"), "key-id encrypted-key-metadata encrypted-by-id?");
}

void CheckDefinition(const json& document) {
  const json& schema = CurrentOf(document, "schemas", "schema-id", "current-schema-id");
  if (const int needed = CheckType(schema); needed > document.at("format-version")) {
    Fail(ErrorCode::kInvalidArgument,
         "The schema has a type or a default that needs format version {}. Upgrade the table first.", needed);
  }
  const std::set<std::int64_t> ids = FieldIdsOf(schema);
  for (const json* item : {&CurrentOf(document, "partition-specs", "spec-id", "default-spec-id"),
                           &CurrentOf(document, "sort-orders", "order-id", "default-sort-order-id")}) {
    for (const json& field : item->at("fields")) {
      if (field.at("transform") == "void" || ids.contains(field.at("source-id"))) continue;
      Fail(ErrorCode::kInvalidArgument,
           "The table is partitioned or sorted by field {}, which its schema lacks. Change that first.",
           field["source-id"].dump());
    }
    try {
      CheckTransformsFit(document, schema, item->at("fields"));
    } catch (const Error& error) {
      throw Reworded(error, ErrorCode::kInvalidArgument, error.what());
    }
  }
}

}  // namespace lochan::iceberg_server

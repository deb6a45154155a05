#include "catalog/paimon_rest/table_entry.h"

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "storage/path.h"
#include "table/paimon/kind.h"

namespace lochan::rest {
namespace {

bool IsPaimonTable(const TableDefinition& table) { return &table.kind() == &PaimonKind(); }

// Adds the catalog's `table-default.*` options. Other kinds of table than Paimon's get only the options that
// lochan knows and that are not specific to Paimon.
void AddDefaults(const TableDefinition& table, const Options& catalog_options, json& options) {
  constexpr std::string_view kStart = "table-default.";
  for (const auto& [prefixed, value] : catalog_options.values()) {
    if (!prefixed.starts_with(kStart)) continue;
    const std::string key = prefixed.substr(kStart.size());
    const OptionInfo* known = LookUpOption(key);
    if (IsPaimonTable(table) || (known != nullptr && !IsPaimonOption(*known))) options.emplace(key, value);
  }
}

}  // namespace

// Columns are matched by id. Their changes come first, since the catalog may change options along with them.
json ChangesBetween(const TableSchema& before, const TableSchema& after) {
  json changes = json::array();
  const json fields = SchemaToJson(after).at("fields");
  std::vector<std::string> order;  // Of the columns, before any is moved.
  for (const Field& old : before.fields) {
    const auto now = std::ranges::find(after.fields, old.id, &Field::id);
    const json path = json::array({old.name});
    if (now == after.fields.end()) {
      changes.push_back({{"action", "dropColumn"}, {"fieldNames", path}});
      continue;
    }
    if (now->type.ToString() != old.type.ToString()) {
      changes.push_back({{"action", "updateColumnType"},
                         {"fieldNames", path},
                         {"newDataType", fields.at(now - after.fields.begin()).at("type")},
                         {"keepNullability", true}});
    }
    if (now->name != old.name)
      changes.push_back({{"action", "renameColumn"}, {"fieldNames", path}, {"newName", now->name}});
    order.push_back(now->name);
  }
  for (const json& field : fields) {
    if (std::ranges::contains(before.fields, field.at("id").get<std::int32_t>(), &Field::id)) continue;
    changes.push_back({{"action", "addColumn"},
                       {"fieldNames", json::array({field.at("name")})},
                       {"dataType", field.at("type")},
                       {"comment", Member(field, "description", json())}});
    order.push_back(field.at("name"));
  }
  for (std::size_t i = 0; order != FieldNames(after.fields) && i < after.fields.size(); ++i) {
    const json move = {{"fieldName", after.fields[i].name},
                       {"referenceFieldName", i > 0 ? json(after.fields[i - 1].name) : json()},
                       {"type", i > 0 ? "AFTER" : "FIRST"}};
    if (i > 0 || order[0] != after.fields[0].name)
      changes.push_back({{"action", "updateColumnPosition"}, {"move", move}});
  }
  const Options::Map& old = before.options.values();
  for (const auto& [key, value] : old) {
    if (!after.options.values().contains(key)) changes.push_back({{"action", "removeOption"}, {"key", key}});
  }
  for (const auto& [key, value] : after.options.values()) {
    if (!old.contains(key) || old.at(key) != value)
      changes.push_back({{"action", "setOption"}, {"key", key}, {"value", value}});
  }
  if (before.comment != after.comment)
    changes.push_back({{"action", "updateComment"}, {"comment", after.comment}});
  return changes;
}

bool IsOfKnownType(const Options& options) {
  return !options.Has(option::kType) ||
         std::ranges::any_of(std::array{"table", "materialized-table", "format-table", "iceberg-table"},
                             [&](const char* type) { return options.Is(option::kType, type); });
}

TableDefinition OutlineOf(const json& node, TableName name) {
  Options::Map options = TextMap(node.at("schema"), "options");
  options.erase("path");
  TableDefinition table{std::move(name), Member<std::string>(node, "id"),
                        NormalizeLocation(node.at("path").get<std::string>()),
                        Member<bool>(node, "isExternal")};
  if (table.id.empty()) table.id = table.name.ToString();
  table.schema.options = Options(std::move(options));
  return table;
}

TableDefinition DefinitionOf(const json& node, TableName name) {
  TableDefinition table = OutlineOf(node, std::move(name));
  Options::Map options = table.schema.options.values();
  if (!IsOfKnownType(table.schema.options)) {
    Fail(ErrorCode::kUnsupported, "{} is of the type {}, which lochan lacks. Use another engine for it.",
         table.name.ToString(), Excerpt(options["type"]));
  }
  if (options.contains("query-auth.enabled") && EqualsIgnoreCase(options["query-auth.enabled"], "true")) {
    Fail(ErrorCode::kUnsupported,
         "{} sets 'query-auth.enabled', and lochan cannot apply its row filters and masks. Use another "
         "engine for it.",
         table.name.ToString());
  }
  // A snapshot table keeps its columns in its own files.
  table.schema = table.kind().traits().has_snapshots
                     ? TableSchema{.comment = Member<std::string>(node["schema"], "comment")}
                     : SchemaFromJson(node["schema"]);
  table.schema.options = Options(std::move(options));
  return table;
}

NewTableRequest RequestToCreate(const TableDefinition& table, const Options& catalog_options,
                                const Context& context) {
  json body = {{"identifier", IdentifierOf(table.name)}};
  if (IsPaimonTable(table) && table.schema.fields.empty()) {
    body["path"] = table.location;
    return {"/register", std::move(body)};
  }
  if (table.external && !IsPaimonTable(table) && table.schema.options.Flag(option::kManagedPartitions)) {
    context.Warn(Format("Java Paimon refuses a REST catalog's table that has both a LOCATION and '{}'.",
                        option::kManagedPartitions.key));
  }
  body["schema"] = SchemaToJson(table.schema);
  AddDefaults(table, catalog_options, body["schema"]["options"]);
  if (table.external) body["schema"]["options"]["path"] = table.location;
  return {"/tables", std::move(body)};
}

}  // namespace lochan::rest

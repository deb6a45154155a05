#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/option_list.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {
namespace {

// The table's definition with secret options masked. A snapshot table's schema is read from its own files,
// and may have another engine's options, including that engine's secrets.
TableDefinition WithSchema(const Session& session, const TableReference& name) {
  TableDefinition table =
      name.table.contains('$') ? session.OpenForQuery({name})->definition() : session.RequireTable(name);
  if (table.kind().traits().is_writable && table.schema.fields.empty())
    table = session.OpenWritable(table)->definition();
  Options::Map options = table.schema.options.values();
  options.erase(std::string(option::kColumnsVersion.key));  // It means nothing to another table.
  for (auto& [key, value] : options) {
    for (const std::string_view word :
         {"secret", "password", "token", "accesskey", "access-key", "access.key"}) {
      if (Lower(key).contains(word) && LookUpOption(key) == nullptr) value = "******";
    }
    if (const OptionInfo* option = LookUpOption(key);
        option != nullptr && option->type == OptionType::kSecret)
      value = "******";
  }
  table.schema.options = Options(std::move(options));
  return table;
}

}  // namespace

Result Execute(Session& session, const statement::DescribeTable& describe) {
  TableDefinition table = WithSchema(session, describe.table);
  if (table.schema.fields.empty()) table = session.OpenForQuery({describe.table})->definition();
  const TableSchema& schema = table.schema;
  Rows rows;
  for (const Field& field : schema.fields) {
    rows.push_back({field.name, field.type.ToString(), TextOrNull(field.comment),
                    std::int64_t{std::ranges::contains(schema.partition_keys, field.name) ? 1 : 0}});
  }
  if (describe.extended) {
    const auto add = [&](const std::string& name, const std::string& value) {
      rows.push_back({"# " + name, TextOrNull(value), {}, {}});
    };
    add("Table", table.name.ToString());
    add("Type", table.external ? "EXTERNAL" : "MANAGED");
    add("Location", table.location);
    add("Partition keys", Join(schema.partition_keys, ", "));
    if (!schema.primary_keys.empty()) add("Primary key", Join(schema.primary_keys, ", "));
    add("Comment", schema.comment);
    for (const auto& [key, value] : schema.options.values()) add(key, value);
  }
  return RowsResult({{"col_name"}, {"data_type"}, {"comment"}, {"partition_key", {TypeKind::kBoolean}}},
                    rows);
}

Result Execute(Session& session, const statement::ShowCreateTable& show) {
  const TableDefinition table = WithSchema(session, show.table);
  const TableSchema& schema = table.schema;
  const auto comment = [](std::string_view before, const std::string& text) {
    return text.empty() ? "" : Format("{}COMMENT {}", before, QuoteString(text));
  };
  // A table that lochan only reads is registered by its location alone.
  if (!table.kind().traits().is_writable) {
    return RowsResult({{"createtab_stmt"}},
                      {{Format("CREATE TABLE {}.{}\nUSING {}{}\nLOCATION {}", QuoteName(table.name.database),
                               QuoteName(table.name.table), table.kind().FormatOf(table),
                               comment("\n", schema.comment), QuoteString(table.location))}});
  }
  std::vector<std::string> columns;
  for (const Field& field : schema.fields)
    columns.push_back(QuoteName(field.name) + " " + field.type.ToString() + comment(" ", field.comment));
  const auto quoted = [](std::vector<std::string> names) {
    std::ranges::transform(names, names.begin(), QuoteName);
    return Join(names, ", ");
  };
  if (!schema.primary_keys.empty())
    columns.push_back(Format("PRIMARY KEY ({})", quoted(schema.primary_keys)));
  std::vector<std::string> properties;
  for (const auto& [key, value] : schema.options.values())
    properties.push_back(QuoteString(key) + " = " + QuoteString(value));

  std::string sql = Format("CREATE TABLE {}.{} (\n  {})\nUSING {}", QuoteName(table.name.database),
                           QuoteName(table.name.table), Join(columns, ",\n  "), table.kind().FormatOf(table));
  if (!schema.partition_keys.empty()) sql += Format("\nPARTITIONED BY ({})", quoted(schema.partition_keys));
  sql += comment("\n", schema.comment);
  if (table.external) sql += "\nLOCATION " + QuoteString(table.location);
  if (!properties.empty()) sql += Format("\nTBLPROPERTIES (\n  {})", Join(properties, ",\n  "));
  return RowsResult({{"createtab_stmt"}}, {{sql}});
}

Result Execute(Session& session, const statement::ShowProperties& show) {
  const TableDefinition table = WithSchema(session, show.table);
  Rows rows;
  for (const auto& [key, value] : table.schema.options.values()) rows.push_back({key, value});
  return RowsResult({{"key"}, {"value"}}, rows);
}

}  // namespace lochan

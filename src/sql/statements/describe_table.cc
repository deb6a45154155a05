#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/option_list.h"
#include "session/information_schema.h"
#include "session/views.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {
namespace {

// The table's definition with secret options masked. A snapshot table's schema is read from its own files,
// and may have another engine's options, including that engine's secrets.
TableDefinition WithSchema(const Session& session, const TableReference& name) {
  TableDefinition table =
      name.table.contains('$') ? session.OpenForQuery({name})->definition() : session.RequireTable(name);
  if (!IsReadOnly(table) && table.schema.fields.empty()) table = session.OpenWritable(table)->definition();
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

// What follows PARTITIONED BY.
std::vector<std::string> PartitioningOf(const TableSchema& schema,
                                        const std::function<std::string(std::string_view)>& spell_key) {
  return schema.partition_terms.empty()
             ? std::ranges::to<std::vector>(schema.partition_keys | std::views::transform(spell_key))
             : std::ranges::to<std::vector>(schema.partition_terms | std::views::transform(&KeyTerm::ToSql));
}

std::string SortOrderOf(const TableSchema& schema) {
  std::vector<std::string> terms;
  for (const KeyTerm& term : schema.sort_order)
    terms.push_back(Format("{} {} NULLS {}", term.ToSql(), term.is_descending ? "DESC" : "ASC",
                           term.has_nulls_first ? "FIRST" : "LAST"));
  return Join(terms, ", ");
}

// The column as CREATE TABLE takes it, without its comment.
std::string DeclarationOf(const Field& column) {
  std::string type = column.type.ToString();
  if (column.type.flavor == DataType::Flavor::kUuid) type = column.type.nullable ? "UUID" : "UUID NOT NULL";
  return Format("{} {}{}", QuoteName(column.name), type,
                column.default_value ? " DEFAULT " + QuoteString(*column.default_value) : "");
}

std::string QuotedName(const TableName& name) {
  const std::string database = name.FullDatabase();
  std::string quoted;
  for (const std::string_view part : Split(database, '.')) quoted += QuoteName(part) + ".";
  return quoted + QuoteName(name.table);
}

// A view is described as a table without a location.
TableDefinition TableOrView(const Session& session, const TableReference& name) {
  if (const std::shared_ptr<const Table> table = OpenInformationSchema(session, name))
    return {.name = table->definition().name, .schema = {table->definition().schema.fields}};
  try {
    TableDefinition table = WithSchema(session, name);
    return table.schema.fields.empty() ? session.OpenForQuery({name})->definition() : table;
  } catch (const IsAView& found) {
    return {.name = found.view()->name,
            .schema = {.fields = found.view()->columns, .comment = found.view()->comment}};
  }
}

Result ShowCreateView(const View& view) {
  const std::string dialect =
      view.dialect == kOwnDialect ? "" : Format("-- In the SQL of {}.\n", Excerpt(view.dialect));
  return RowsResult(
      {{"createtab_stmt"}},
      {{Format("{}CREATE VIEW {}{}\nAS {}", dialect, QuotedName(view.name),
               view.comment.empty() ? "" : "\nCOMMENT " + QuoteString(view.comment), view.query)}});
}

}  // namespace

Result Execute(Session& session, const statement::DescribeTable& describe) {
  const TableDefinition table = TableOrView(session, describe.table);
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
    const char* owner = table.external ? "EXTERNAL" : "MANAGED";
    add("Type", table.location.empty() ? "VIEW" : owner);
    add("Location", table.location);
    add("Partition keys",
        Join(PartitioningOf(schema, [](std::string_view key) { return std::string(key); }), ", "));
    if (!schema.sort_order.empty()) add("Sort order", SortOrderOf(schema));
    if (!table.metadata_file.empty()) add("Metadata file", table.metadata_file);
    if (!schema.primary_keys.empty()) add("Primary key", Join(schema.primary_keys, ", "));
    add("Comment", schema.comment);
    for (const auto& [key, value] : schema.options.values()) add(key, value);
  }
  return RowsResult({{"col_name"}, {"data_type"}, {"comment"}, {"partition_key", {TypeKind::kBoolean}}},
                    rows);
}

Result Execute(Session& session, const statement::ShowCreateTable& show) {
  TableDefinition table;
  try {
    table = WithSchema(session, show.table);
  } catch (const IsAView& found) {
    return ShowCreateView(*found.view());
  }
  const TableSchema& schema = table.schema;
  const auto comment = [](std::string_view before, const std::string& text) {
    return text.empty() ? "" : Format("{}COMMENT {}", before, QuoteString(text));
  };
  // A table that lochan only reads is registered by its location alone.
  if (IsReadOnly(table)) {
    return RowsResult(
        {{"createtab_stmt"}},
        {{Format("CREATE TABLE {}\nUSING {}{}\nLOCATION {}", QuotedName(table.name),
                 table.kind().FormatOf(table), comment("\n", schema.comment), QuoteString(table.location))}});
  }
  std::vector<std::string> columns;
  for (const Field& field : schema.fields)
    columns.push_back(DeclarationOf(field) + comment(" ", field.comment));
  const auto quoted = [](std::vector<std::string> names) {
    std::ranges::transform(names, names.begin(), QuoteName);
    return Join(names, ", ");
  };
  if (!schema.primary_keys.empty())
    columns.push_back(Format("PRIMARY KEY ({})", quoted(schema.primary_keys)));
  std::vector<std::string> properties;
  for (const auto& [key, value] : schema.options.values())
    properties.push_back(QuoteString(key) + " = " + QuoteString(value));

  std::string sql = Format("CREATE TABLE {} (\n  {})\nUSING {}", QuotedName(table.name),
                           Join(columns, ",\n  "), table.kind().FormatOf(table));
  if (const std::vector<std::string> keys = PartitioningOf(schema, QuoteName); !keys.empty())
    sql += Format("\nPARTITIONED BY ({})", Join(keys, ", "));
  sql += comment("\n", schema.comment);
  if (table.external) sql += "\nLOCATION " + QuoteString(table.location);
  if (!properties.empty()) sql += Format("\nTBLPROPERTIES (\n  {})", Join(properties, ",\n  "));
  if (!schema.sort_order.empty()) {
    sql += Format(";\nALTER TABLE {} WRITE ORDERED BY {}", QuotedName(table.name), SortOrderOf(schema));
  }
  return RowsResult({{"createtab_stmt"}}, {{sql}});
}

Result Execute(Session& session, const statement::ShowProperties& show) {
  const TableDefinition table = WithSchema(session, show.table);
  Rows rows;
  for (const auto& [key, value] : table.schema.options.values()) rows.push_back({key, value});
  return RowsResult({{"key"}, {"value"}}, rows);
}

}  // namespace lochan

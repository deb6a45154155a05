#include "table/lifecycle/new_schema.h"

#include "base/errors.h"
#include "base/text.h"
#include "format/leaves.h"
#include "options/history_options.h"
#include "options/scopes.h"
#include "schema/find_field.h"
#include "schema/widen.h"
#include "table/kinds.h"

namespace lochan {

void CheckTableProperty(std::string_view key) {
  const OptionInfo& option = FindOption(key);
  CheckScope(option, OptionScope::kLayout);
  if (&option == &option::kUnfinishedCreation || &option == &option::kColumnsVersion)
    Fail(ErrorCode::kInvalidArgument, "Option '{}' is for lochan's own use. Leave it out.", option.key);
}

Options OptionsOf(const NewTable& request) {
  Options options;
  const TableKind* named = FindKind(request.format);
  const TableKind& kind = named != nullptr ? *named : KindOfPlainFiles();
  for (const auto& [key, value] : request.properties) kind.SetProperty(options, key, value);
  // As in Paimon, a Paimon table is one without the option.
  if (named != nullptr && named != &KindOf(Options())) {
    options.Set(option::kType.key, named->traits().type);
    return options;
  }
  if (!request.format.empty() && named == nullptr) {
    constexpr std::string_view kFormats = "parquet orc csv json text";
    if (!std::ranges::contains(Split(kFormats, ' '), request.format)) {
      Fail(ErrorCode::kUnsupported,
           "lochan has no file format {} for a directory table. After USING, write paimon, iceberg or one "
           "of: {}.",
           Excerpt(request.format), kFormats);
    }
    if (options.Has(option::kFileFormat) && options.Text(option::kFileFormat) != request.format) {
      Fail(ErrorCode::kInvalidArgument, "USING {} and the option '{}' disagree. Leave one out.",
           request.format, option::kFileFormat.key);
    }
    options.Set(option::kFileFormat.key, request.format);
    if (!options.Has(option::kType)) options.Set(option::kType.key, KindOfPlainFiles().traits().type);
  }
  if (options.Text(option::kType) == "iceberg-table")
    Fail(ErrorCode::kInvalidArgument, "Write USING iceberg instead of the option 'type'.");

  return options;
}

TableSchema SchemaOf(const NewTable& request, std::vector<Field> columns, Options options) {
  if (columns.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "CREATE TABLE needs columns. List them after the name, or add AS SELECT. They can be left out only "
         "if LOCATION holds a table of the kind that USING names, or Parquet or ORC files for a directory "
         "table.");
  }
  TableSchema schema{std::move(columns), {}, std::move(options), request.comment};

  for (const std::string& key : request.partition_keys)
    schema.partition_keys.push_back(RequireKeyColumn(request, schema, "partition", key).name);
  for (const Field& field : schema.fields) CheckPlainColumn(schema, field);
  schema.AssignFieldIds();
  return schema;
}

Field& RequireKeyColumn(const NewTable& request, TableSchema& schema, std::string_view what,
                        std::string_view key) {
  if (const int position = FindField(schema.fields, key); position >= 0) return schema.fields[position];
  Fail(ErrorCode::kInvalidArgument, "The {} key {} is not a column.{} Add it to the columns{}.", what,
       Excerpt(key), Suggest(key, FieldNames(schema.fields)),
       what == "partition" && !request.start_query ? ", or write its type after it" : "");
}

void CheckPlainColumn(const TableSchema& schema, const Field& column) {
  const TableKind& kind = KindOf(schema.options);
  if (column.default_value) RequireFieldIds(kind, "column defaults", "Give the value in the INSERT.");
  for (const Field& leaf : LeavesOf({column})) {
    if (leaf.type.flavor == DataType::Flavor::kUuid) RequireEvolution(kind, "the type UUID", "Use STRING.");
  }
  CheckStorable(column, schema.TimeDigitsOf(column));
}

Field& RequireColumn(std::vector<Field>& fields, std::string_view name) {
  if (const int column = FindField(fields, name); column >= 0) return fields[column];
  Fail(ErrorCode::kNotFound, "The table has no column {}.{}", Excerpt(name),
       Suggest(name, FieldNames(fields)));
}

std::vector<Field>& FieldsInside(std::vector<Field>& columns, std::span<const std::string> path) {
  if (path.empty()) return columns;
  Field& field = RequireColumn(columns, path[0]);
  if (!field.type.is_nested())
    Fail(ErrorCode::kInvalidArgument, "Column '{}' is {}, which has no fields. Name only the column.",
         field.name, field.type.ToString());
  return FieldsInside(field.type.children, path.subspan(1));
}

void ChangeInside(TableSchema& schema, Field& column, const std::function<void(TableSchema&)>& change) {
  schema.AssignFieldIds();
  // It has no options, since they name columns.
  TableSchema inner{.fields = FieldsInside(schema.fields, {&column.name, 1}),
                    .highest_field_id = schema.highest_field_id};
  const auto count_defaults = [&] {
    return std::ranges::count_if(inner.fields,
                                 [](const Field& field) { return field.default_value.has_value(); });
  };
  const auto defaults = count_defaults();
  change(inner);
  if (count_defaults() > defaults)
    Fail(ErrorCode::kUnsupported,
         "Only a column can have a default, and not a field inside '{}'. Leave it out.", column.name);
  if (column.type.kind == TypeKind::kRow ? inner.fields.empty()
                                         : FieldNames(inner.fields) != FieldNames(column.type.children)) {
    Fail(ErrorCode::kInvalidArgument,
         "A row needs a field, an array its element, and a map its key and value. Drop the whole of '{}' "
         "instead.",
         column.name);
  }
  column.type.children = std::move(inner.fields);
}

void AppendColumn(TableSchema& schema, const Field& column) {
  // CSV goes by position, so a file without the new columns would otherwise be malformed.
  if (schema.options.Is(option::kFileFormat, "csv") && !schema.options.Has(option::kCsvRequiredColumns) &&
      schema.fields.size() > schema.partition_keys.size()) {
    schema.options.Set(option::kCsvRequiredColumns.key,
                       std::to_string(schema.fields.size() - schema.partition_keys.size()));
  }
  if (!column.type.nullable)
    Fail(ErrorCode::kInvalidArgument,
         "The new column '{}' is null in the rows that exist. Leave out NOT NULL.", column.name);
  CheckPlainColumn(schema, column);
  schema.fields.push_back(column);
  schema.AssignFieldIds();
}

Field& RequireChangeableColumn(TableSchema& schema, const std::string& name, std::string_view verb) {
  Field& field = RequireColumn(schema.fields, name);
  if (std::ranges::contains(schema.partition_keys, field.name) ||
      std::ranges::contains(schema.primary_keys, field.name))
    RefuseToChangeKey(field, verb);
  return field;
}

void RefuseToChangeKey(const Field& column, std::string_view verb) {
  Fail(ErrorCode::kUnsupported,
       "Column '{}' is part of a key, so it cannot be {}. Copy the table with CREATE TABLE ... AS.",
       column.name, verb);
}

void Widen(Field& column, DataType type, const TableSchema& schema) {
  if (!type.nullable && column.type.nullable)
    Fail(ErrorCode::kUnsupported, "Column '{}' cannot become NOT NULL. Add a CHECK constraint for that.",
         column.name);
  type.nullable = column.type.nullable;
  if (!IsWidening(column.type, type)) {
    Fail(ErrorCode::kUnsupported,
         "Column '{}' cannot go from {} to {}, which may not hold its values as they are. Only widenings are "
         "made, "
         "such as INT to BIGINT. For others, use CREATE OR REPLACE TABLE ... AS SELECT with a CAST.",
         column.name, column.type.ToString(), type.ToString());
  }
  if (type.ToString() != column.type.ToString()) column.type = std::move(type);
  CheckStorable(column, schema.TimeDigitsOf(column));
}

}  // namespace lochan

#include "table/lifecycle/new_schema.h"

#include "base/errors.h"
#include "base/text.h"
#include "options/scopes.h"
#include "schema/find_field.h"
#include "table/kinds.h"

namespace lochan {

void CheckTableProperty(std::string_view key) {
  const OptionInfo& option = FindOption(key);
  CheckScope(option, OptionScope::kLayout);
  if (&option == &option::kUnfinishedCreation)
    Fail(ErrorCode::kInvalidArgument, "Option '{}' is for lochan's own use. Leave it out.", option.key);
}

Options OptionsOf(const NewTable& request) {
  Options options;
  const TableKind* named = FindKind(request.format);
  // Only Paimon's properties are lochan's options. Any other kind reads its own.
  if (named != nullptr && named != &KindOf(options)) {
    options.Set(option::kType.key, named->traits().type);
    return options;
  }
  for (const auto& [key, value] : request.properties) {
    CheckTableProperty(key);
    options.Set(key, value);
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
  for (const Field& field : schema.fields) CheckStorable(field, schema.TimeDigitsOf(field));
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

void AppendColumn(TableSchema& schema, const Field& column) {
  // CSV goes by position, so a file without the new columns would otherwise be malformed.
  if (schema.options.Is(option::kFileFormat, "csv") && !schema.options.Has(option::kCsvRequiredColumns)) {
    schema.options.Set(option::kCsvRequiredColumns.key,
                       std::to_string(schema.fields.size() - schema.partition_keys.size()));
  }
  if (!column.type.nullable)
    Fail(ErrorCode::kInvalidArgument,
         "The new column '{}' is null in the rows that exist. Leave out NOT NULL.", column.name);
  CheckStorable(column, schema.TimeDigitsOf(column));
  schema.fields.push_back(column);
  schema.AssignFieldIds();
}

}  // namespace lochan

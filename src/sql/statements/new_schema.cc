#include "sql/statements/new_schema.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "table/paimon/features.h"
#include "table/paimon/java_options.h"

namespace lochan {

void CheckTableProperty(std::string_view key) {
  const OptionInfo& option = FindOption(key);
  CheckScope(option, OptionScope::kLayout);
  if (&option == &option::kUnfinishedCreation)
    Fail(ErrorCode::kInvalidArgument, "Option '{}' is for lochan's own use. Leave it out.", option.key);
}

Options OptionsOf(const statement::CreateTable& create) {
  Options options;
  for (const auto& [key, value] : create.properties) {
    CheckTableProperty(key);
    options.Set(key, value);
  }
  if (!create.format.empty() && create.format != "paimon") {
    constexpr std::string_view kFormats = "parquet orc csv json text";
    if (!std::ranges::contains(Split(kFormats, ' '), create.format)) {
      Fail(ErrorCode::kUnsupported,
           "lochan has no file format {} for a directory table. After USING, write paimon, iceberg or one "
           "of: {}.",
           Excerpt(create.format), kFormats);
    }
    if (options.Has(option::kFileFormat) && options.Text(option::kFileFormat) != create.format) {
      Fail(ErrorCode::kInvalidArgument, "USING {} and the option '{}' disagree. Leave one out.",
           create.format, option::kFileFormat.key);
    }
    options.Set(option::kFileFormat.key, create.format);
    if (!options.Has(option::kType)) options.Set(option::kType.key, "format-table");
  }
  if (options.Text(option::kType) == "iceberg-table")
    Fail(ErrorCode::kInvalidArgument, "Write USING iceberg instead of the option 'type'.");
  if (!options.Is(option::kType, "format-table")) return options;
  options.Set(option::kFileFormat.key, options.Text(option::kFileFormat));
  if (!options.Has(option::kLegacyPartitionNames)) options.Set(option::kLegacyPartitionNames.key, "false");
  return options;
}

TableSchema SchemaOf(const Context& context, const statement::CreateTable& create, std::vector<Field> columns,
                     Options options) {
  if (columns.empty()) {
    Fail(
        ErrorCode::kInvalidArgument,
        "CREATE TABLE needs columns. List them after the name, add AS SELECT, or give USING and the LOCATION "
        "of Parquet or ORC files.");
  }
  TableSchema schema{std::move(columns), {}, std::move(options), create.comment};
  const auto column = [&](std::string_view what, std::string_view key) -> Field& {
    if (const int position = FindField(schema.fields, key); position >= 0) return schema.fields[position];
    Fail(ErrorCode::kInvalidArgument, "The {} key {} is not a column.{} Add it to the columns{}.", what,
         Excerpt(key), Suggest(key, FieldNames(schema.fields)),
         what == "partition" && !create.query ? ", or write its type after it" : "");
  };
  for (const std::string& key : create.partition_keys)
    schema.partition_keys.push_back(column("partition", key).name);
  for (const Field& field : schema.fields) CheckStorable(field, schema.TimeDigitsOf(field));
  schema.AssignFieldIds();
  if (schema.options.Is(option::kType, "format-table")) {
    if (!create.primary_keys.empty())
      Fail(ErrorCode::kUnsupported,
           "A directory table has no PRIMARY KEY. Leave out USING to make a Paimon table.");
    DirectoryTable::Validate(schema, context);
    return schema;
  }
  std::vector<std::string> keys = create.primary_keys;
  if (schema.options.Has(option::kPrimaryKey)) {
    if (!keys.empty())
      Fail(ErrorCode::kInvalidArgument, "Give PRIMARY KEY or the option 'primary-key', not both.");
    const std::string list = schema.options.Text(option::kPrimaryKey);
    for (const std::string_view key : Split(list, ',')) keys.emplace_back(Trim(key));
    schema.options.Unset(option::kPrimaryKey);
  }
  for (const std::string& key : keys) {
    column("primary", key).type.nullable = false;
    schema.primary_keys.push_back(column("primary", key).name);
  }
  // Paimon's default is dynamic buckets.
  if (!keys.empty() && !schema.options.Has(option::kBucket)) schema.options.Set(option::kBucket.key, "1");
  if (schema.options.Is(option::kFileFormat, "orc") && !schema.options.Has(option::kShiftedOrcInstants))
    schema.options.Set(option::kShiftedOrcInstants.key, "false");
  if (schema.options.Has(option::kFallbackBranch))
    Fail(ErrorCode::kInvalidArgument,
         "A new table has no branch for '{}' to name. Set it with ALTER TABLE once there is one.",
         option::kFallbackBranch.key);
  schema.options = paimon::InJavaSpelling(schema.options);
  paimon::Validate(schema);
  return schema;
}

}  // namespace lochan

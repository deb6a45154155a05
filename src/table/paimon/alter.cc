#include "table/paimon/alter.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/paimon_options.h"
#include "base/random.h"
#include "base/text.h"
#include "table/paimon/features.h"

namespace lochan::paimon {
namespace {

bool HoldsColumns(std::string_view key) {
  const OptionInfo* option = LookUpOption(key);
  return option == &option::kSequenceField || option == &option::kSequenceGroup ||
         option == &option::kBucketKey;
}

// A list of columns with one replaced, or left out if `to` is empty.
std::string Replacing(std::string_view list, std::string_view name, std::string_view to) {
  std::vector<std::string> names;
  for (const std::string_view entry : Split(list, ',')) names.emplace_back(Trim(entry) == name ? to : entry);
  std::erase(names, "");
  return Join(names, ",");
}

Field& FindChangeable(TableSchema& schema, const std::string& name, std::string_view verb) {
  const int column = FindField(schema.fields, name);
  if (column < 0) {
    Fail(ErrorCode::kNotFound, "The table has no column {}.{}", Excerpt(name),
         Suggest(name, FieldNames(schema.fields)));
  }
  Field& field = schema.fields[column];
  if (std::ranges::contains(schema.partition_keys, field.name) ||
      std::ranges::contains(schema.primary_keys, field.name) ||
      std::ranges::contains(Layout(schema, "").bucket_columns, column)) {
    Fail(ErrorCode::kUnsupported,
         "Column '{}' is part of a key, so it cannot be {}. Copy the table with CREATE TABLE ... AS.",
         field.name, verb);
  }
  return field;
}

// These say how rows were placed, ordered or merged when they were written.
void CheckLayoutIsKept(const PaimonTable& table, const TableSchema& old_schema,
                       const TableSchema& new_schema) {
  const Options& before = old_schema.options;
  const Options& after = new_schema.options;
  const auto refuse = [&](const OptionInfo& option) {
    Fail(ErrorCode::kUnsupported,
         "Option '{}' of {} cannot change, since its rows would be misread. Create another table with it.",
         option.key, table.name());
  };
  const auto differs = [&](const OptionInfo& option) {
    return Lower(before.Text(option)) != Lower(after.Text(option));
  };
  for (const OptionInfo* option : {&option::kType, &option::kPrimaryKey}) {
    if (differs(*option)) refuse(*option);
  }
  if (!table.history().Latest()) return;
  for (const OptionInfo* option : {&option::kBucketKey, &option::kMergeEngine, &option::kDefaultPartitionName,
                                   &option::kLegacyPartitionNames, &option::kSequenceOrder,
                                   &option::kPartialUpdateRemoves, &option::kAggregationRemoves}) {
    if (differs(*option)) refuse(*option);
  }
  const auto ordering = [](const TableSchema& schema) {
    std::vector<std::int32_t> ids;
    for (const int column :
         ColumnsNamed(schema, schema.options.Text(option::kSequenceField), option::kSequenceField.key))
      ids.push_back(schema.fields[column].id);
    return ids;
  };
  if (ordering(old_schema) != ordering(new_schema)) refuse(option::kSequenceField);
  if (before.Flag(option::kIgnoreDelete) && !after.Flag(option::kIgnoreDelete)) refuse(option::kIgnoreDelete);
  if (!before.Flag(option::kIgnoreDelete) && after.Flag(option::kIgnoreDelete))
    table.context().Warn(
        "With 'ignore-delete', rows that were deleted since the last full compaction come back.");
  if ((before.Number(option::kBucket) > 0) != (after.Number(option::kBucket) > 0)) refuse(option::kBucket);
  for (const std::string_view key :
       {"deletion-vectors.enabled", "row-tracking.enabled", "data-evolution.enabled", "bucket-function.type",
        "data-file.path-directory", "index-file-in-data-file-dir"}) {
    if (ForeignOption(before, key) != ForeignOption(after, key)) refuse({key});
  }
}

}  // namespace

TableSchema Changed(const PaimonTable& table, const StoredSchema& before, const SchemaChange& change) {
  TableSchema after = before.schema;
  change(after);
  after.AssignFieldIds();
  CheckLayoutIsKept(table, before.schema, after);
  // What counts is the result, so that an option which keeps lochan from writing can be unset.
  CheckWritable({before.id, after, before.text}, table.name());
  Validate(after);
  return after;
}

void Alter(const PaimonTable& table, const SchemaChange& change) {
  constexpr int kAttempts = 20;
  const History& history = table.history();
  const std::unique_ptr<SnapshotCommit> commit = table.NewCommit(RandomUuid());
  bool stored = false;
  for (int attempt = 0; !stored && attempt < kAttempts; ++attempt) {
    commit->RunWithLock([&] {
      const std::optional<std::int64_t> newest = history.NewestSchemaId();
      if (!newest) Fail(ErrorCode::kNotFound, "Another job dropped {} meanwhile.", table.name());
      const TableSchema after = Changed(table, history.Schema(*newest), change);
      commit->EnsureValid();
      stored = history.CreateSchema(*newest + 1, after);
    });
  }
  if (!stored)
    Fail(ErrorCode::kConflict, "Other jobs kept altering {}. Run the statement again.", table.name());
}

void RenameColumn(TableSchema& schema, const std::string& name, const std::string& to) {
  const std::string from = std::exchange(FindChangeable(schema, name, "renamed").name, to);
  Options::Map options;
  for (const auto& [key, value] : schema.options.values()) {
    const std::string_view columns = ColumnInKey(key);
    options.emplace(columns.empty() ? key
                                    : std::format("fields.{}{}", Replacing(columns, from, to),
                                                  key.substr(key.rfind('.'))),
                    HoldsColumns(key) ? Replacing(value, from, to) : value);
  }
  schema.options = Options(std::move(options));
}

void DropColumn(TableSchema& schema, const std::string& name) {
  const std::string dropped = FindChangeable(schema, name, "dropped").name;
  Options::Map options;
  for (const auto& [key, value] : schema.options.values()) {
    const OptionInfo* option = LookUpOption(key);
    const std::string_view orders = option == &option::kSequenceField   ? std::string_view(value)
                                    : option == &option::kSequenceGroup ? ColumnInKey(key)
                                                                        : "";
    if (Replacing(orders, dropped, "") != orders)
      Fail(ErrorCode::kUnsupported, "Column '{}' orders rows, by the option '{}', so it cannot be dropped.",
           dropped, key);
    if (ColumnInKey(key) != dropped)
      options.emplace(key, HoldsColumns(key) ? Replacing(value, dropped, "") : value);
  }
  std::erase_if(options,
                [](const auto& option) { return HoldsColumns(option.first) && option.second.empty(); });
  schema.options = Options(std::move(options));
  std::erase_if(schema.fields, [&](const Field& field) { return field.name == dropped; });
  if (schema.fields.empty())
    Fail(ErrorCode::kInvalidArgument, "A table needs a column. Drop the table instead.");
}

}  // namespace lochan::paimon

#include "table/paimon/alter.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/paimon_options.h"
#include "schema/constraints.h"
#include "schema/widen.h"
#include "table/job/job.h"
#include "table/lifecycle/new_schema.h"
#include "table/paimon/features.h"
#include "table/paimon/java_options.h"
#include "table/paimon/read/evolve.h"
#include "table/paimon/type_changes.h"
#include "table/paimon/write/conflicts.h"
#include "table/results.h"

namespace lochan::paimon {
namespace {

bool HoldsColumns(std::string_view key) {
  const OptionInfo* option = LookUpOption(key);
  return option == &option::kSequenceField || option == &option::kSequenceGroup ||
         option == &option::kBucketKey || option == &option::kUncomparedColumns ||
         option == &option::kRowKindColumn;
}

// A list of columns with one replaced, or left out if `to` is empty.
std::string Replacing(std::string_view list, std::string_view name, std::string_view to) {
  std::vector<std::string> names;
  for (const std::string_view entry : Split(list, ',')) names.emplace_back(Trim(entry) == name ? to : entry);
  std::erase(names, "");
  return Join(names, ",");
}

Field& FindChangeable(TableSchema& schema, const std::string& name, std::string_view verb) {
  Field& field = RequireChangeableColumn(schema, name, verb);
  if (std::ranges::contains(Layout(schema, "").bucket_columns, FindField(schema.fields, name)))
    RefuseToChangeKey(field, verb);
  return field;
}

[[noreturn]] void RefuseChange(const PaimonTable& table, std::string_view key) {
  Fail(ErrorCode::kUnsupported,
       "Option '{}' of {} cannot change, since its rows would be misread. Create another table with it.", key,
       table.name());
}

// A first snapshot without rows does not count: recovery makes one when it fences a dead job.
bool HasHadRows(const PaimonTable& table) {
  const std::optional<Snapshot> latest = table.history().Latest();
  return latest && (latest->id > 1 || latest->total_rows != 0);
}

bool Differs(const TableSchema& before, const TableSchema& after, const OptionInfo& option) {
  const auto value = [&](const TableSchema& schema) {
    std::string text = Lower(schema.options.Text(option));
    if (&option != &option::kDefaultPartitionName) std::erase(text, ' ');
    return text;
  };
  return value(before) != value(after);
}

void CheckLayoutIsKept(const PaimonTable& table, const TableSchema& before, const TableSchema& after) {
  for (const OptionInfo* option : {&option::kType, &option::kPrimaryKey}) {
    if (Differs(before, after, *option)) RefuseChange(table, option->key);
  }
  if (!HasHadRows(table)) return;
  if (const std::string_view key = FindLayoutChange(before, after); !key.empty()) RefuseChange(table, key);
  if (!before.options.Flag(option::kIgnoreDelete) && after.options.Flag(option::kIgnoreDelete))
    table.context().Warn(
        "With 'ignore-delete', rows that were deleted since the last full compaction come back.");
}

// A layout option must not change under a table's first write. A write stores its heartbeat before it checks
// the schema, so either the write sees the new schema, or this check sees the write.
void CheckNoFirstWrite(const PaimonTable& table, const Job& job, std::string_view key) {
  if (const std::optional<std::string> who = JobLiveness(table, &job).FindLiveJob()) {
    Fail(ErrorCode::kConflict,
         "Option '{}' of {} cannot change while {} may be writing its first rows. Stop that job first.", key,
         table.name(), *who);
  }
  if (HasHadRows(table)) RefuseChange(table, key);
}

// Copies the new columns to the catalog. The table's own files already hold the change, so a failure is only
// a warning.
void CopyColumns(const TableHost& host, const PaimonTable& table) {
  try {
    for (int attempt = 0; attempt < 5; ++attempt) {
      if (host.catalog.ReplaceTable(
              table.definition(),
              OpenWritable(table.definition(), host.services_for(table.definition()))->definition()))
        return;
    }
    FailChangedMeanwhile(table.definition());
  } catch (const Error& error) {
    host.context.Warn(Format("{} is altered, but its catalog shows the old columns until the next ALTER. {}",
                             table.name(), error.what()));
  }
}

}  // namespace

std::string_view FindLayoutChange(const TableSchema& before, const TableSchema& after) {
  for (const OptionInfo* option :
       {&option::kBucketKey, &option::kMergeEngine, &option::kDefaultPartitionName,
        &option::kLegacyPartitionNames, &option::kSequenceOrder, &option::kPartialUpdateRemoves,
        &option::kAggregationRemoves, &option::kDeletionVectors}) {
    if (Differs(before, after, *option)) return option->key;
  }
  const auto ordering = [](const TableSchema& schema) {
    std::vector<std::int32_t> ids;
    for (const int column :
         ColumnsNamed(schema, schema.options.Text(option::kSequenceField), option::kSequenceField.key))
      ids.push_back(schema.fields[column].id);
    return ids;
  };
  if (before.options.Flag(option::kShiftedOrcInstants) != after.options.Flag(option::kShiftedOrcInstants) &&
      HasInstants(before.fields) && before.options.Is(option::kFileFormat, "orc"))
    return option::kShiftedOrcInstants.key;
  if (ordering(before) != ordering(after)) return option::kSequenceField.key;
  if (before.options.Flag(option::kIgnoreDelete) && !after.options.Flag(option::kIgnoreDelete))
    return option::kIgnoreDelete.key;
  const Layout old_layout(before, "");
  const Layout new_layout(after, "");
  if (old_layout.bucket_mode != new_layout.bucket_mode) return option::kBucket.key;
  // Above level 0, a key has either parts of its result or the whole. That is the same only if its newest row
  // wins.
  if (old_layout.compacts_by_lookup != new_layout.compacts_by_lookup &&
      (before.options.Text(option::kMergeEngine) != "deduplicate" ||
       before.options.Has(option::kSequenceField)))
    return Differs(before, after, option::kForceLookup) ? option::kForceLookup.key
                                                        : option::kChangelogProducer.key;
  for (const std::string_view key : {"row-tracking.enabled", "data-evolution.enabled", "bucket-function.type",
                                     "data-file.path-directory", "index-file-in-data-file-dir"}) {
    if (ForeignOption(before.options, key) != ForeignOption(after.options, key)) return key;
  }
  return "";
}

TableSchema Changed(const PaimonTable& table, const StoredSchema& before, const SchemaChange& change) {
  TableSchema after = before.schema;
  change(after);
  after.AssignFieldIds();
  CheckLayoutIsKept(table, before.schema, after);
  after.options = InJavaSpelling(after.options);
  const std::string fallback = after.options.Text(option::kFallbackBranch);
  if (!fallback.empty() && fallback != before.schema.options.Text(option::kFallbackBranch))
    table.OfBranch(fallback);  // It must exist.
  // Only the new schema is checked, so that an option which keeps lochan from writing can be unset.
  CheckWritable({before.id, after, before.text}, table.name());
  Validate(after);
  for (const std::string& key : after.primary_keys) {
    const int was = FindField(before.schema.fields, key);
    if (was >= 0 && !before.schema.fields[was].type.nullable &&
        RequireColumn(after.fields, key).type.nullable)
      RefuseToChangeKey(before.schema.fields[was], "null");
  }
  const Layout& layout = table.layout();
  if (layout.may_hide_files() && ConstraintsOf(after).size() > ConstraintsOf(before.schema).size() &&
      std::ranges::any_of(table.Files(table.Current()),
                          [&](const Entry* file) { return layout.Hides(*file); })) {
    Fail(ErrorCode::kInvalidArgument,
         "{0} has rows that await a compaction, so they cannot be checked. Run OPTIMIZE {0} first.",
         table.name());
  }
  if (after.options.Number(option::kColumnsVersion) == before.schema.options.Number(option::kColumnsVersion))
    CheckValuesSurvive(table, before.schema, after);
  return after;
}

void AddSchema(const PaimonTable& table, const SchemaChange& change) {
  constexpr int kAttempts = 20;
  const History& history = table.history();
  const Job job(table);
  job.AwaitFirstHeartbeat();
  table.CheckDefinition();
  CheckIsSameTable(table);
  const std::unique_ptr<SnapshotCommit> commit = table.NewCommit(job.id());
  bool stored = false;
  for (int attempt = 0; !stored && attempt < kAttempts; ++attempt) {
    commit->RunWithLock([&] {
      const std::optional<std::int64_t> newest = history.NewestSchemaId();
      if (!newest) Fail(ErrorCode::kNotFound, "Another job dropped {} meanwhile.", table.name());
      const TableSchema& before = history.Schema(*newest).schema;
      const TableSchema after = Changed(table, history.Schema(*newest), change);
      const std::string_view key = FindLayoutChange(before, after);
      if (!key.empty()) CheckNoFirstWrite(table, job, key);
      commit->EnsureValid();

      // A first write may start between the check and the new schema. So check again afterwards, and if that
      // fails, add the old schema back.
      stored = history.CreateSchema(*newest + 1, after);
      try {
        if (stored && !key.empty()) CheckNoFirstWrite(table, job, key);
      } catch (const Error&) {
        history.CreateSchema(*newest + 2, before);
        throw;
      }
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
    options.emplace(columns.empty()
                        ? key
                        : Format("fields.{}{}", Replacing(columns, from, to), key.substr(key.rfind('.'))),
                    HoldsColumns(key) ? Replacing(value, from, to) : value);
  }
  schema.options = Options(std::move(options));
}

void DropColumn(TableSchema& schema, const std::string& name) {
  const std::string dropped = FindChangeable(schema, name, "dropped").name;
  Options::Map options;
  for (const auto& [key, value] : schema.options.values()) {
    const OptionInfo* option = LookUpOption(key);
    std::string_view orders;  // The columns by which this option orders rows.
    if (option == &option::kSequenceField) orders = value;
    if (option == &option::kSequenceGroup) orders = ColumnInKey(key);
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
}

void WidenColumn(TableSchema& schema, const std::string& name, const DataType& type) {
  Field& column = FindChangeable(schema, name, "given another type");
  DataType wanted = type;
  wanted.nullable = column.type.nullable;
  // Changed() checks the stored values.
  if (!IsWidening(column.type, wanted) && JavaCasts(column.type, wanted)) column.type = wanted;
  Widen(column, type, schema);
}

Result Alter(const TableHost& host, const PaimonTable& table, const SchemaChange& change) {
  if (!host.dry_run && !host.catalog.traits().keeps_files) {
    AddSchema(table, change);
    if (host.catalog.traits().copies_columns && table.history().branch().empty()) CopyColumns(host, table);
    return {};
  }
  TableDefinition after = table.definition();
  after.schema = Changed(table, table.stored_schema(), change);
  if (!host.dry_run) {
    TableDefinition before = table.definition();
    before.name.table = after.name.table =
        ObjectNameOf({.table = before.name.table, .branch = table.history().branch()});
    if (!host.catalog.ReplaceTable(before, after)) FailChangedMeanwhile(before);
    return {};
  }
  host.catalog.DropTable(after);
  host.catalog.CreateTable(after);
  return DryRunResult("alter " + table.name());
}

}  // namespace lochan::paimon

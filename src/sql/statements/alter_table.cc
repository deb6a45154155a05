#include "sql/statements/alter_table.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/lock_policy.h"
#include "options/option_list.h"
#include "session/table_location.h"
#include "sql/results.h"
#include "sql/statements/execute.h"
#include "sql/statements/new_schema.h"
#include "table/directory/commit/commit_log.h"
#include "table/directory/read/list_partitions.h"
#include "table/job/job.h"
#include "table/paimon/alter.h"

namespace lochan {
namespace {

// These say where the files are and what they hold, so the files that exist would be misread under another
// value.
void CheckLayoutIsKept(const TableDefinition& table, const Options& changed) {
  for (const OptionInfo* option :
       {&option::kType, &option::kFileFormat, &option::kValueOnlyPaths, &option::kDefaultPartitionName}) {
    const auto value = [&](const Options& options) {
      return option->type == OptionType::kBoolean ? std::to_string(options.Flag(*option))
                                                  : options.Text(*option);
    };
    if (value(table.schema.options) != value(changed)) {
      Fail(ErrorCode::kUnsupported,
           "Option '{}' of {} cannot change, since its files would be misread. Create another table with it.",
           option->key, table.name.ToString());
    }
  }
}

// Which rows a table has must not change unnoticed when the catalog takes over its partitions, or gives them
// up.
void HandOverPartitions(Session& session, const TableDefinition& before, const TableDefinition& after) {
  const std::shared_ptr<const DirectoryTable> old_table = session.OpenDirectory(before);
  const std::shared_ptr<const DirectoryTable> new_table = session.OpenDirectory(after);
  if (old_table->registry() != nullptr && new_table->registry() == nullptr &&
      std::ranges::any_of(RegisteredPartitions(*old_table, {}), &PartitionDirectory::custom_location)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} has partitions at custom locations, which only the catalog knows. Drop them first.",
         old_table->name());
  }
  if (old_table->registry() != nullptr && new_table->registry() == nullptr) {
    std::set<std::string> unregistered;
    for (const PartitionDirectory& directory : DiscoverPartitions(*new_table, {}))
      unregistered.insert(directory.name);
    for (const RegisteredPartition& entry : old_table->registry()->List()) unregistered.erase(entry.name);
    if (!unregistered.empty()) {
      session.context().Warn(Format("{} now also reads directories that were not registered: {}",
                                    old_table->name(), JoinSome({unregistered.begin(), unregistered.end()})));
    }
  }
  if (old_table->registry() != nullptr || new_table->registry() == nullptr || session.dry_run()) return;
  const std::vector<RegisteredPartition> found = AsRegistered(DiscoverPartitions(*old_table, {}));
  std::vector<std::string> stale;
  for (const RegisteredPartition& entry : new_table->registry()->List()) stale.push_back(entry.name);
  new_table->registry()->Unregister(stale);
  new_table->registry()->Register(found, PartitionRegistry::Statistics::kReplace);
}

[[noreturn]] void FailChangedMeanwhile(const TableDefinition& table) {
  Fail(ErrorCode::kAlreadyExists, "Another job changed {} at the same time. Run the statement again.",
       table.name.ToString());
}

// The change is made by then, and the table's own files say so.
void CopyColumns(Session& session, const paimon::PaimonTable& table) {
  try {
    for (int attempt = 0; attempt < 5; ++attempt) {
      if (session.catalog().ReplaceTable(table.definition(),
                                         session.OpenPaimon(table.definition())->definition()))
        return;
    }
    FailChangedMeanwhile(table.definition());
  } catch (const Error& error) {
    session.context().Warn(
        Format("{} is altered, but its catalog shows the old columns until the next ALTER. {}", table.name(),
               error.what()));
  }
}

// These can be corrected for other tools' files. lochan's own were written as they say.
void CheckOwnFilesStayReadable(const DirectoryTable& table, const Options& changed) {
  const auto is_own = [](const FileInfo& file) { return !FindJobMark(FileNameOf(file.path)).empty(); };
  for (const OptionInfo* option : {&option::kCsvHeader, &option::kCsvDelimiter, &option::kCsvQuote,
                                   &option::kCsvEscape, &option::kCsvNullLiteral, &option::kTextEncoding}) {
    if (table.format()->name() != "csv" && option != &option::kTextEncoding) continue;
    if (EqualsIgnoreCase(table.schema().options.Text(*option), changed.Text(*option))) continue;
    for (const PartitionDirectory& directory : ListPartitions(table, {})) {
      if (std::ranges::none_of(directory.files, is_own)) continue;
      Fail(ErrorCode::kUnsupported,
           "Option '{}' of {} cannot change, since the files that lochan wrote would be misread. Create "
           "another table with it.",
           option->key, table.name());
    }
    return;
  }
}

Result AlterPaimon(Session& session, const paimon::PaimonTable& table, const paimon::SchemaChange& change) {
  if (!session.dry_run() && !session.catalog().keeps_files()) {
    paimon::Alter(table, change);
    if (session.catalog().copies_columns() && table.history().branch().empty()) CopyColumns(session, table);
    return {};
  }
  TableDefinition after = table.definition();
  after.schema = paimon::Changed(table, table.stored_schema(), change);
  if (!session.dry_run()) {
    TableDefinition before = table.definition();
    before.name.table = after.name.table =
        ObjectNameOf({.table = before.name.table, .branch = table.history().branch()});
    if (!session.catalog().ReplaceTable(before, after)) FailChangedMeanwhile(before);
    return {};
  }
  session.catalog().DropTable(after);
  session.catalog().CreateTable(after);
  return DryRunResult("alter " + table.name());
}

// A directory table's files hold their columns by name.
Result AlterColumns(Session& session, const TableReference& name, std::string_view statement,
                    std::string_view instead, const paimon::SchemaChange& change) {
  const auto table = std::dynamic_pointer_cast<const paimon::PaimonTable>(session.OpenWritable(name));
  if (!table)
    Fail(ErrorCode::kUnsupported,
         "A directory table has no {}, since its files hold their columns by name. {}", statement, instead);
  return AlterPaimon(session, *table, change);
}

}  // namespace

Result Alter(Session& session, const std::shared_ptr<const WritableTable>& table,
             const std::function<void(TableSchema&)>& change) {
  if (const auto* snapshots = dynamic_cast<const paimon::PaimonTable*>(table.get()))
    return AlterPaimon(session, *snapshots, change);
  const TableDefinition& before = table->definition();
  TableDefinition after = before;
  change(after.schema);
  CheckLayoutIsKept(before, after.schema.options);
  DirectoryTable::Validate(after.schema, session.context());
  CheckOwnFilesStayReadable(static_cast<const DirectoryTable&>(*table), after.schema.options);
  // A commit checks the definition once it has its place in the log. So it sees this change, or is waited for
  // here.
  const auto& directory = static_cast<const DirectoryTable&>(*table);
  const bool gets_registry =
      directory.registry() == nullptr && session.OpenDirectory(after)->registry() != nullptr;
  if (!session.dry_run()) table->AwaitCommit();
  const std::int64_t newest = gets_registry ? CommitLog(directory).List().newest() : 0;
  const bool was_open = gets_registry && CommitLog(directory).List().open() != nullptr;
  bool handed_over = true;
  try {
    HandOverPartitions(session, before, after);
  } catch (const Error& error) {
    // A REST catalog may take a table's partitions only once it has the option.
    if (error.code() != ErrorCode::kUnsupported || !session.catalog().keeps_files()) throw;
    handed_over = false;
  }
  if (!session.catalog().ReplaceTable(before, after)) FailChangedMeanwhile(before);
  try {
    if (!handed_over) HandOverPartitions(session, before, after);
  } catch (const Error&) {
    const TableDefinition& original = before;
    session.catalog().ReplaceTable(after, original);
    throw;
  }
  if (session.dry_run()) return DryRunResult("alter " + before.name.ToString());
  const std::shared_ptr<const DirectoryTable> altered = session.OpenDirectory(after);
  altered->AwaitCommit();
  if (gets_registry && (was_open || CommitLog(directory).List().newest() != newest))
    altered->registry()->Register(AsRegistered(DiscoverPartitions(directory, {})),
                                  PartitionRegistry::Statistics::kKeep);
  return {};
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

Result Execute(Session& session, const statement::SetProperties& set) {
  return Alter(session, session.OpenWritable(set.table), [&](TableSchema& schema) {
    for (const auto& [key, value] : set.properties) {
      CheckTableProperty(key);
      schema.options.Set(key, value);
    }
  });
}

Result Execute(Session& session, const statement::UnsetProperties& unset) {
  return Alter(session, session.OpenWritable(unset.table), [&](TableSchema& schema) {
    for (const std::string& key : unset.keys) {
      // The key may be one for a column, or another engine's.
      if (Options::Map values = schema.options.values(); values.erase(key) > 0) {
        schema.options = Options(std::move(values));
        continue;
      }
      const OptionInfo& option = FindOption(key);
      if (!unset.if_exists && !schema.options.Has(option)) {
        Fail(ErrorCode::kNotFound, "The table does not set '{}'. Add IF EXISTS to accept that.", key);
      }
      schema.options.Unset(option);
    }
  });
}

Result Execute(Session& session, const statement::AddColumns& add) {
  return Alter(session, session.OpenWritable(add.table), [&](TableSchema& schema) {
    for (const Field& column : add.columns) AppendColumn(schema, column);
  });
}

Result Execute(Session& session, const statement::RenameColumn& rename) {
  return AlterColumns(session, rename.table, "RENAME COLUMN", "Copy the table with CREATE TABLE ... AS.",
                      [&](TableSchema& schema) { paimon::RenameColumn(schema, rename.column, rename.to); });
}

Result Execute(Session& session, const statement::DropColumns& drop) {
  return AlterColumns(session, drop.table, "DROP COLUMN",
                      "Define another table over the same LOCATION without the column.",
                      [&](TableSchema& schema) {
                        for (const std::string& column : drop.columns) {
                          if (!drop.if_exists || FindField(schema.fields, column) >= 0)
                            paimon::DropColumn(schema, column);
                        }
                      });
}

// The files stay where they are: an object store cannot move them in one step, and consumers know their
// paths.
Result Execute(Session& session, const statement::RenameTable& rename) {
  const TableDefinition before = session.RequireTable(rename.table);
  if (session.has_warehouse() && IsPlainPaimonTable(session.warehouse(), before)) {
    Fail(ErrorCode::kUnsupported,
         "{} cannot be renamed: other engines find a Paimon table by its directory. Copy it with CREATE "
         "TABLE ... AS.",
         before.name.ToString());
  }
  TableDefinition after = before;
  after.name = session.Qualify(
      {rename.to.database.empty() ? before.name.database : rename.to.database, rename.to.table});
  session.RequireDatabase(after.name.database);
  const auto fail_taken = [&] {
    Fail(ErrorCode::kAlreadyExists,
         "Cannot rename {}: the name {} is taken, or another job changed the table.", before.name.ToString(),
         after.name.ToString());
  };
  if (session.catalog().FindTable(after.name)) fail_taken();
  const bool has_log = !before.is_paimon() && !before.is_iceberg() && !session.dry_run();
  if (has_log) session.OpenDirectory(before)->AwaitCommit();
  if (!session.dry_run()) ReserveLocation(session, before);
  if (!session.catalog().ReplaceTable(before, after)) fail_taken();
  if (has_log) session.OpenDirectory(after)->AwaitCommit();
  if (session.dry_run())
    return DryRunResult(Format("rename {} to {}", before.name.ToString(), after.name.ToString()));
  return {.note = Format("The files of {} stay in {}.", after.name.ToString(), after.location)};
}

}  // namespace lochan

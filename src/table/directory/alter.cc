#include "table/directory/alter.h"

#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "table/directory/commit/commit_log.h"
#include "table/directory/history/commit_history.h"
#include "table/directory/read/list_partitions.h"
#include "table/directory/write/change_columns.h"
#include "table/files/shared_files.h"
#include "table/job/job.h"
#include "table/results.h"

namespace lochan {
namespace {

// Refuses to change the options that say where the files are and what they hold, since existing files would
// be misread.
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

// For a change that makes the catalog start or stop managing the partitions. The table's rows must not change
// unnoticed: starting registers the directories that exist, and stopping refuses custom locations and warns
// of unregistered directories.
void HandOverPartitions(const TableHost& host, const TableDefinition& before, const TableDefinition& after) {
  const std::shared_ptr<const DirectoryTable> old_table = OpenDirectory(host, before);
  const std::shared_ptr<const DirectoryTable> new_table = OpenDirectory(host, after);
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
      host.context.Warn(Format("{} now also reads directories that were not registered: {}",
                               old_table->name(), JoinSome({unregistered.begin(), unregistered.end()})));
    }
  }
  if (old_table->registry() != nullptr || new_table->registry() == nullptr || host.dry_run) return;
  const std::vector<RegisteredPartition> found = AsRegistered(DiscoverPartitions(*old_table, {}));
  std::vector<std::string> stale;
  for (const RegisteredPartition& entry : new_table->registry()->List()) stale.push_back(entry.name);
  new_table->registry()->Unregister(stale);
  new_table->registry()->Register(found, PartitionRegistry::Statistics::kReplace);
}

bool IsOwn(const FileInfo& file) { return !FindJobMark(FileNameOf(file.path)).empty(); }

bool HasKeptOwnFiles(const DirectoryTable& table) {
  const CommitHistory history(table);
  bool found = false;
  history.Walk(history.state().newest(), history.state().oldest_version + 1, [&](const PastCommit& commit) {
    if (!commit.record) return commit.is_aborted();
    found = commit.record->keeping == CommitRecord::Keeping::kInHistory &&
            std::ranges::any_of(commit.record->changes, [](const DirectoryChange& change) {
              return std::ranges::any_of(change.old_files, IsOwn);
            });
    return !found && !commit.record->redefinition;
  });
  return found;
}

// The text-format options may be corrected to fit other tools' files. While the table has files that lochan
// wrote with them, a change is refused. If only its history has such files, this returns true: the change
// must then be a commit, which records the old options.
bool CheckOwnFilesStayReadable(const DirectoryTable& table, const Options& changed) {
  for (const OptionInfo* option : {&option::kCsvHeader, &option::kCsvDelimiter, &option::kCsvQuote,
                                   &option::kCsvEscape, &option::kCsvNullLiteral, &option::kTextEncoding}) {
    if (table.format()->name() != "csv" && option != &option::kTextEncoding) continue;
    if (EqualsIgnoreCase(table.schema().options.Text(*option), changed.Text(*option))) continue;
    const bool has_kept_files = HasKeptOwnFiles(table);
    for (const PartitionDirectory& directory : ListPartitions(table, {})) {
      const bool has_own = std::ranges::any_of(directory.files, IsOwn);
      if (!has_own && (!has_kept_files || directory.files.empty())) continue;
      Fail(ErrorCode::kUnsupported,
           "Option '{}' of {} cannot change, since the files that lochan wrote would be misread. {}",
           option->key, table.name(),
           has_own ? "Create another table with it."
                   : "They are in its history, which VACUUM ... RETAIN 0 HOURS removes.");
    }
    return has_kept_files;
  }
  return false;
}

}  // namespace

Result Alter(const TableHost& host, const DirectoryTable& table, const SchemaChange& change) {
  const TableDefinition& before = table.definition();
  TableDefinition after = before;
  change(after.schema);
  CheckLayoutIsKept(before, after.schema.options);
  DirectoryTable::Validate(after.schema, host.context);
  // This is the step of a client's open commit that has rewritten the files.
  if (after.schema.options.Number(option::kColumnsVersion) >
      before.schema.options.Number(option::kColumnsVersion)) {
    if (!host.catalog.ReplaceTable(before, after)) FailChangedMeanwhile(before);
    return {};
  }
  const bool needs_new_files =
      NeedsNewFiles(before.schema, after.schema) || CheckOwnFilesStayReadable(table, after.schema.options);
  if (needs_new_files && !host.dry_run) return {.write = RewriteColumns(table, after.schema)};

  // A commit checks the definition after it has added its record to the log. So either it sees this change,
  // or it is waited for here.

  const bool gets_registry = table.registry() == nullptr && OpenDirectory(host, after)->registry() != nullptr;
  if (!host.dry_run) table.AwaitCommit();
  const std::int64_t newest = gets_registry ? CommitLog(table).List().newest() : 0;
  const bool was_open = gets_registry && CommitLog(table).List().open() != nullptr;

  if (!host.dry_run && TablesSharingFilesOf(before) != TablesSharingFilesOf(after))
    NoteSharing(*table.storage(), after);
  bool handed_over = true;
  try {
    HandOverPartitions(host, before, after);
  } catch (const Error& error) {
    // A REST catalog may take a table's partitions only once it has the option.
    if (error.code() != ErrorCode::kUnsupported || !host.catalog.traits().keeps_files) throw;
    handed_over = false;
  }
  if (!host.catalog.ReplaceTable(before, after)) FailChangedMeanwhile(before);
  try {
    if (!handed_over) HandOverPartitions(host, before, after);
  } catch (const Error&) {
    const TableDefinition& original = before;
    host.catalog.ReplaceTable(after, original);
    throw;
  }
  if (host.dry_run)
    return DryRunResult(
        Format("alter {}{}", table.name(), needs_new_files ? ", and rewrite all its files" : ""));

  // A commit under the old definition registers nothing, so register any partitions that one has made
  // meanwhile.
  const std::shared_ptr<const DirectoryTable> altered = OpenDirectory(host, after);
  altered->AwaitCommit();
  if (gets_registry && (was_open || CommitLog(table).List().newest() != newest))
    altered->registry()->Register(AsRegistered(DiscoverPartitions(table, {})),
                                  PartitionRegistry::Statistics::kKeep);
  return {};
}

WriteSummary Replace(const TableHost& host, const DirectoryTable& table, const TableSchema& schema,
                     RowSource& rows) {
  CheckLayoutIsKept(table.definition(), schema.options);
  if (schema.options.Flag(option::kManagedPartitions) !=
      table.schema().options.Flag(option::kManagedPartitions)) {
    Fail(ErrorCode::kUnsupported,
         "CREATE OR REPLACE cannot change '{}'. Use ALTER TABLE ... SET TBLPROPERTIES first.",
         option::kManagedPartitions.key);
  }
  DirectoryTable::Validate(schema, host.context);
  return ReplaceColumnsAndRows(table, schema, rows);
}

}  // namespace lochan

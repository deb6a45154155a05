#include "sql/statements/import_procedures.h"

#include <set>
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "schema/partition_names.h"
#include "session/table_location.h"
#include "sql/parser/parse_clauses.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "table/files/listing_rule.h"
#include "table/files/other_formats.h"
#include "table/files/shared_files.h"
#include "table/kinds.h"
#include "table/results.h"

namespace lochan {
namespace {

void RequirePlainFiles(const TableDefinition& table, std::string_view procedure) {
  if (!table.kind().traits().has_snapshots) return;
  Fail(ErrorCode::kUnsupported,
       "sys.{} takes the files of a directory table, and {} is {}. Copy it with CREATE TABLE ... AS.",
       procedure, table.name.ToString(), table.kind().traits().a_table);
}

// The file at `path`, or the data files below that directory, with the values in their `key=value`
// directories.
std::vector<ExistingFile> FilesAt(const Session& session, const std::string& path,
                                  const std::string& format) {
  std::vector<FileInfo> found;
  if (const std::optional<FileInfo> one = session.storage()->Stat(path)) {
    found.push_back(*one);
  } else {
    RefuseOtherFormats(*session.storage(), path, true, session.context());
    for (FileInfo& file :
         ListAll(*session.storage(), {.prefix = path + "/", .recursive = true, .skip_hidden = true}).files) {
      RefuseOtherFormatAt(path, file.path);
      const FileRole role = RoleOf(std::string_view(file.path).substr(path.size() + 1), file.size, format);
      if (role == FileRole::kForeign)
        session.context().Warn(Format("{} is not a {} file, and is left out.", file.path, format));
      if (role == FileRole::kData) found.push_back(std::move(file));
    }
  }
  if (found.empty())
    Fail(ErrorCode::kNotFound, "There is no {} file at or below {}. Check the path and the format.", format,
         path);

  std::vector<ExistingFile> files;
  for (FileInfo& file : found) {
    ExistingFile& existing = files.emplace_back(std::move(file), format);
    for (const std::string_view directory : Split(ParentOf(existing.file.path), '/')) {
      const std::size_t equals = directory.find('=');
      if (equals == std::string_view::npos) continue;
      const std::string value = UnescapePathName(directory.substr(equals + 1));
      existing.keys[UnescapePathName(directory.substr(0, equals))] =
          value == kHiveNull ? std::nullopt : std::optional(value);
    }
  }
  return files;
}

// Where sys.add_files takes its files from.
struct FileSource {
  std::optional<TableDefinition> table;  // If it takes all of one.
  std::string path;
  std::string format;
};

FileSource SourceOfFiles(const Session& session, const ProcedureCall& call) {
  const std::optional<std::string> source = call.Argument("source_table");
  if (source.has_value() == call.Argument("path").has_value())
    Fail(ErrorCode::kInvalidArgument, "sys.add_files takes either source_table or path. Give one.");
  FileSource found;
  if (!source) {
    found.format = Lower(call.Argument("format").value_or("parquet"));
    found.path = NormalizeLocation(call.Required("path"));
  } else if (source->contains('/')) {
    // Spark names a directory as `parquet`.`/the/path`.
    SqlCursor cursor(*source);
    found.format = Lower(cursor.TakeName("a file format"));
    cursor.Expect(".");
    found.path = NormalizeLocation(cursor.TakeName("a path in back quotes"));
  } else {
    found.table = session.RequireTable(ParseTableName(*source));
    found.path = found.table->location;
    RequirePlainFiles(*found.table, call.procedure);
  }
  return found;
}

// The tables of the target's catalog whose statements could delete the files.
std::set<TableName> OwnersOf(const Session& session, const FileSource& source,
                             const TableDefinition& target) {
  const auto overlaps = [&](const std::string& location) {
    return !location.empty() && (IsWithin(source.path, location) || IsWithin(location, source.path));
  };
  const auto has_partition_there = [&](const TableDefinition& table) {
    if (table.kind().traits().has_snapshots || !table.schema.options.Flag(option::kManagedPartitions) ||
        StoreOf(table.location) != StoreOf(source.path))
      return false;
    const std::shared_ptr<PartitionRegistry> registry = session.ServicesFor(table).catalog.registry;
    return registry && std::ranges::any_of(registry->List(), overlaps, &RegisteredPartition::location);
  };
  std::set<TableName> owners;
  if (source.table) owners.insert(source.table->name);
  for (const TableDefinition& other : session.HostOf(target).catalog.AllTables()) {
    if (other.name == target.name || (!overlaps(other.location) && !has_partition_there(other))) continue;
    RequirePlainFiles(other, "add_files");
    owners.insert(other.name);
  }
  return owners;
}

// Returns whether the list has changed.
bool SetSharing(Session& session, const TableName& name, const std::string& target, bool shares) {
  const TableDefinition source = session.RequireTable(ReferenceTo(name));
  bool has_changed = false;
  source.kind().Alter(session.HostOf(source), source, std::nullopt, [&](TableSchema& schema) {
    const std::string before = schema.options.Text(option::kFilesSharedWith);
    std::vector<std::string> names;
    for (const std::string_view other : Split(before, ',')) {
      if (!other.empty()) names.emplace_back(other);
    }
    has_changed = (std::erase(names, target) > 0) != shares;
    if (shares) names.push_back(target);
    Options::Map values = schema.options.values();
    values.erase(std::string(option::kFilesSharedWith.key));
    if (!names.empty()) values.emplace(option::kFilesSharedWith.key, Join(names, ","));
    schema.options = Options(std::move(values));
  });
  return has_changed;
}

// The source is protected before its files are listed, so that none can go in between.
WriteSummary AddFilesOf(Session& session, const FileSource& source, const WritableTable& table) {
  std::vector<TableName> marked;
  try {
    for (const TableName& owner : OwnersOf(session, source, table.definition())) {
      if (!session.dry_run() && SetSharing(session, owner, table.name(), true)) marked.push_back(owner);
    }
    return table.definition().kind().AddFiles(
        table, source.table ? ExistingFilesOf(*session.OpenWritable(*source.table))
                            : FilesAt(session, source.path, source.format));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    for (const TableName& name : marked) SetSharing(session, name, table.name(), false);
    throw;
  }
}

}  // namespace

Result CallAddFiles(Session& session, const TableReference& name, const ProcedureCall& call) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(name);
  if (table->HasLanded()) return LandedBefore(table->name());
  WriteSummary summary = AddFilesOf(session, SourceOfFiles(session, call), *table);
  if (summary.landed_before) return {.write = std::move(summary)};
  const std::string what =
      Format("{} with {} to {}", Counted(summary.files, "file"), Counted(summary.rows, "row"), table->name());
  return session.dry_run() ? DryRunResult("add " + what)
                           : Result{.write = std::move(summary), .note = Format("Added {}.", what)};
}

Result CallRegisterTable(Session& session, const TableReference& name, const ProcedureCall& call) {
  TableName full = session.Qualify(name);
  const AttachedCatalog& home = session.CatalogOf(full);
  full.database = home.RequireDatabase(full.database).name;
  const std::optional<TableDefinition> before = home.catalog().FindTable(full);
  if (before && !IsReadOnly(*before))
    Fail(ErrorCode::kAlreadyExists, "Table {} exists already. Drop it first, or choose another name.",
         full.ToString());
  const std::string file = CheckedLocation(home, call.Required("metadata_file"));
  const std::string_view only_kind = home.catalog().traits().only_kind;
  const TableKind& kind = only_kind.empty() ? KindAt(*home.storage(), file) : *FindKind(only_kind);
  TableDefinition table = TableAt(kind, full, file);
  table.id = before ? before->id : RandomUuid();
  return kind.TakeOver(home.host(), std::move(table), file, before);
}

Result CallMigrate(Session& session, const TableReference& name, const ProcedureCall& call) {
  const std::string format = Lower(call.Required("format"));
  const TableKind* kind = FindKind(format);
  if (kind == nullptr)
    Fail(ErrorCode::kInvalidArgument, "A table cannot be migrated to {}. Write format => 'iceberg'.",
         Excerpt(format));
  const TableDefinition table = session.RequireTable(name);
  // A rerun after a kill finds the work done.
  if (table.is_owned && kind->traits().evolves_in_place)
    return {.note = Format("{} is {} already.", table.name.ToString(), kind->traits().a_table)};
  RequirePlainFiles(table, call.procedure);
  RefuseIfFilesAreShared(table);
  for (const TableDefinition& other : session.HostOf(table).catalog.AllTables()) {
    if (other.name == table.name || !IsWithin(other.location, table.location)) continue;
    Fail(ErrorCode::kInvalidArgument,
         "{} has files in the directory of {}, which VACUUM would then take for orphans. Drop it first.",
         other.name.ToString(), table.name.ToString());
  }
  Properties properties;
  if (const std::optional<std::string> version = call.Argument("format_version"))
    properties.emplace_back("format-version", *version);
  return kind->Migrate(session.HostOf(table), *session.OpenWritable(table), properties);
}

}  // namespace lochan

// Turns a directory table into an Iceberg table. The Iceberg metadata is written into a hidden directory, so
// the table works as it did until one change of its catalog entry makes it the new one.

#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/iceberg_options.h"
#include "schema/constraints.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/iceberg/create.h"
#include "table/iceberg/kind.h"
#include "table/iceberg/maintain/existing_files.h"
#include "table/iceberg/metadata/properties.h"
#include "table/iceberg/write/snapshot_update.h"
#include "table/lifecycle/creation.h"
#include "table/results.h"
#include "table/write/marker_rule.h"

namespace lochan::iceberg {
namespace {

TableSchema SchemaAfterMigration(const WritableTable& source, const Properties& properties) {
  const TableSchema& before = source.schema();
  if (before.options.Flag(option::kEndInputToDone)) {
    Fail(ErrorCode::kUnsupported,
         "{} marks its partitions done, which an Iceberg table cannot, so its consumers would wait for ever. "
         "Unset '{}' first.",
         source.name(), option::kEndInputToDone.key);
  }
  Options options;
  options.Set(option::kType.key, IcebergKind().traits().type);
  options.Set(option::kWriteFormat.key, before.options.Is(option::kFileFormat, "orc") ? "orc" : "parquet");
  for (const auto& [key, value] : before.options.values()) {
    if (IsForAnyKind(key)) SetProperty(options, key, value);
  }
  for (const auto& [ours, theirs] : {std::pair(&option::kHistoryRetention, &option::kMaxSnapshotAge),
                                     std::pair(&option::kTargetFileSize, &option::kTargetBytes)}) {
    if (before.options.Has(*ours)) options.Set(theirs->key, std::to_string(before.options.Number(*ours)));
  }
  for (const auto& [key, value] : properties) SetProperty(options, key, value);
  NewTable request{.comment = before.comment};
  for (const std::string& key : before.partition_keys) request.partition_terms.push_back({{key}});
  return Define(request, before.fields, std::move(options));
}

// The directory table as it is now, whatever the catalog says.
std::shared_ptr<const WritableTable> OpenAgain(const WritableTable& source) {
  TableServices services = source.services();
  services.pins = std::make_shared<Pins>();
  services.look_up = nullptr;
  return OpenWritable(source.definition(), std::move(services));
}

std::int64_t NewestVersionOf(const WritableTable& source) {
  const std::shared_ptr<const WritableTable> now = OpenAgain(source);
  const std::vector<HistoryEntry> history =
      VersionsOf(*now, "sys.migrate").ListHistory([](std::string_view /*column*/) { return false; });
  return history.empty() ? 0 : history[0].version;
}

// A writer has a heartbeat from before its last look at the catalog until its commit is in the history.
bool IsUntouched(const WritableTable& source, std::int64_t version) {
  return !JobLiveness(source, nullptr).FindLiveJob() && NewestVersionOf(source) == version;
}

// Returns the metadata file.
std::string WriteFirstMetadata(const IcebergTable& table, FirstPointer& pointer, DescribedFiles files) {
  Committer committer(table);
  committer.UseDirectory(JoinPath(table.location(), kMigrationDirectory));
  SnapshotUpdate update{.added = std::move(files.entries)};
  update.first.push_back(
      {{"action", "set-properties"}, {"updates", {{kNameMappingKey, files.name_mapping}}}});
  CommitSnapshot(committer, update);
  return pointer.Read().value();
}

// The markers go, since nothing would withdraw them when the partitions change.
void DeleteMarkers(const IcebergTable& table) {
  std::vector<std::string> markers;
  for (FileInfo& file :
       ListAll(*table.storage(), {.prefix = table.location() + "/", .recursive = true, .skip_hidden = true})
           .files) {
    if (FileNameOf(file.path) == kMarkerName) markers.push_back(std::move(file.path));
  }
  DeleteFiles(*table.storage(), markers, table.context(), RequestWidth(table.location()));
}

// The table works without these steps.
void TidyAfterMigration(const TableHost& host, const WritableTable& source, const TableDefinition& entered) {
  TableDefinition old = source.definition();
  old.external = true;  // So that its history is not left for its directory's deletion.
  old.kind().DeleteHistory(host, old);
  const std::shared_ptr<const IcebergTable> table =
      IcebergTable::Open(entered, {}, host.services_for(entered));
  DeleteMarkers(*table);
  // With a metadata file in the usual place, readers find the table by its directory too.
  Committer(*table).Commit([](const LocatedTable& /*head*/) { return Updates(); });
  if (!host.catalog.traits().keeps_pointers) host.catalog.ReplaceTable(entered, EntryOf(host, *table, ""));
  if (const std::shared_ptr<PartitionRegistry>& registry = source.services().catalog.registry;
      registry && host.catalog.traits().is_read_by_hive)
    registry->Unregister(
        std::ranges::to<std::vector>(registry->List() | std::views::transform(&RegisteredPartition::name)));
}

}  // namespace

Result Migrate(const TableHost& host, const WritableTable& source, const Properties& properties) {
  RequireOwningCatalog(host);
  TableDefinition after = source.definition();
  after.schema = SchemaAfterMigration(source, properties);
  after.is_owned = true;
  if (!host.dry_run) source.AwaitCommit();
  const std::int64_t version = NewestVersionOf(source);
  const std::vector<ExistingFile> files = ExistingFilesOf(source);

  const auto pointer = std::make_shared<FirstPointer>();
  TableServices services = host.services_for(after);
  services.catalog.pointer = pointer;
  const std::shared_ptr<const IcebergTable> table = OpenUnstored(after, RandomUuid(), std::move(services));
  DescribedFiles described = DescribeFiles(*table, files, source.schema().fields);
  const std::string what =
      Format("{}, with {}, to Iceberg", source.name(), Counted(std::ssize(described.entries), "file"));
  if (host.dry_run) return DryRunResult("migrate " + what);
  const std::string file = WriteFirstMetadata(*table, *pointer, std::move(described));

  const auto path_of = [](const ExistingFile& one) { return one.file.path; };
  if (!std::ranges::equal(ExistingFilesOf(*OpenAgain(source)), files, {}, path_of, path_of) ||
      !IsUntouched(source, version))
    source.FailOutdated("is writing, or wrote,");
  const TableDefinition entry =
      EntryOf(host, *table,
              host.catalog.traits().keeps_pointers ? file : JoinPath(kMigrationDirectory, FileNameOf(file)));
  // The step that makes it an Iceberg table.
  bool is_switched = false;
  DecideCreation(entry, [&] {
    is_switched = host.catalog.ReplaceTable(source.definition(), entry);
    return true;
  });
  if (!is_switched) source.FailOutdated("altered");
  const TableDefinition entered = host.catalog.FindTable(entry.name).value_or(entry);
  // A writer may have looked at the catalog just before. Its commit must not be lost, so the table goes back.
  if (!IsUntouched(source, version) && host.catalog.ReplaceTable(entered, source.definition()))
    source.FailOutdated("is writing, or wrote,");

  try {
    TidyAfterMigration(host, source, entered);
  } catch (const Error& error) {
    host.context.Warn(Format("{}\nThe table is migrated all the same.", error.what()));
  }
  return {
      .note = Format(
          "Migrated {}. Read it as an Iceberg table from now on, and no longer by its directories.", what)};
}

}  // namespace lochan::iceberg

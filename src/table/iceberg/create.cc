#include "table/iceberg/create.h"

#include <algorithm>

#include "base/errors.h"
#include "options/iceberg_options.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "table/iceberg/kind.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/write/committer.h"
#include "table/iceberg/write/service_store.h"
#include "table/kinds.h"
#include "table/lifecycle/creation.h"
#include "table/results.h"

namespace lochan::iceberg {
namespace {

// Only the location is stored, so each query sees the table as it then is.
Result RegisterToRead(const TableHost& host, const NewTable& request, const Options& options) {
  TableDefinition table = request.definition;
  if (!request.partition_terms.empty() ||
      options.values().size() > (options.Has(option::kGuessVersion) ? 2U : 1U)) {
    Fail(ErrorCode::kInvalidArgument,
         "To make an Iceberg table, list its columns or add AS SELECT. To register one that exists, write "
         "only USING iceberg LOCATION '...'.");
  }
  const TableDefinition by_path = TableAt(IcebergKind(), table.name, table.location);
  IcebergTable::Open(by_path, {.guess = options.Flag(option::kGuessVersion)},
                     host.services_for(by_path));  // It must be readable.
  table.schema = {.options = by_path.schema.options, .comment = request.comment};
  return RegisterTable(host, table);
}

// Writes the table's first metadata, with `rows` if they are given, and then enters it in the catalog.
std::optional<WriteSummary> StoreNewIceberg(const TableHost& host, const TableDefinition& table,
                                            RowSource* rows) {
  const auto pointer = std::make_shared<FirstPointer>();
  std::optional<WriteSummary> summary;
  TableDefinition entry;
  const auto fill = [&](TableServices services) {
    if (HoldsMetadata(*host.storage, table.location)) {
      Fail(ErrorCode::kAlreadyExists,
           "{} holds an Iceberg table already. Register it with only USING iceberg LOCATION, take it over "
           "with CALL sys.register_table, or move it away.",
           table.location);
    }
    if (host.catalog.traits().keeps_pointers) services.catalog.pointer = pointer;
    // The UUID has the job's mark, by which a clean-up knows the files that have no other.
    const std::shared_ptr<const IcebergTable> opened = OpenUnstored(table, services.job, services);
    if (rows != nullptr) summary = opened->Write({}, rows);
    if (!summary || !summary->version)
      Committer(*opened).Commit([](const LocatedTable& /*head*/) { return Updates(); });
    entry = EntryOf(host, *opened, pointer->Read().value());
    services.create();
  };
  const auto undo = [&] {
    if (const std::optional<TableDefinition> found = host.catalog.FindTable(table.name);
        found && found->location == table.location)
      host.catalog.DropTable(*found);
  };
  CreateUnderClaim(host, table, {fill, [&] { return host.catalog.CreateTable(entry); }, undo});
  return summary;
}

// The files were there before this catalog had the table, so they must outlive it here.
Result FinishTakeOver(const IcebergTable& owned) {
  if (owned.metadata().properties.values().contains(kManagedKey)) {
    Committer(owned).Commit([](const LocatedTable& /*head*/) {
      return Updates(1,
                     {{"action", "remove-properties"}, {"removals", nlohmann::json::array({kManagedKey})}});
    });
  }
  return {.note = Format("Registered {}. From now on, write it only through this catalog.", owned.name())};
}

// The catalog reads the file, for which this job may have no credentials.
// `path` is the directory of a table that is to be taken over, or a file in it.
void RefuseToShare(const TableHost& host, const std::string& path) {
  for (const TableDefinition& other : host.catalog.AllTables()) {
    if (IsReadOnly(other) || (!IsWithin(other.location, path) && !IsWithin(path, other.location))) continue;
    Fail(ErrorCode::kAlreadyExists,
         "{} has its files in {} too, and each table would delete the other's. Drop it first.",
         other.name.ToString(), std::min(path, other.location));
  }
}

Result TakeOverThroughService(const TableHost& host, TableDefinition table, const std::string& file) {
  RefuseToShare(host, file);
  if (host.dry_run) return DryRunResult("register " + table.name.ToString());
  host.catalog.PrepareDatabase(table.name.database);
  std::optional<MetadataService::State> state;
  DecideCreation(table, [&] {
    state = host.services_for(table).catalog.metadata->Register(UriOf(file));
    return state.has_value();
  });
  LocatedTable located = LocatedIn(state.value());
  table.location = located.root();
  table.is_owned = table.external = true;
  return FinishTakeOver(*IcebergTable::Of(table, std::move(located), {}, host.services_for(table)));
}

}  // namespace

bool HoldsMetadata(Storage& storage, const std::string& location) {
  return std::ranges::any_of(ListAll(storage, {.prefix = JoinPath(location, "metadata/")}).files,
                             [](const FileInfo& file) { return IsMetadataFile(file.path); });
}

void RequireOwningCatalog(const TableHost& host) {
  if (!host.catalog.traits().keeps_files || host.catalog.traits().serves_metadata) return;
  Fail(ErrorCode::kUnsupported,
       "Paimon's REST protocol has no commit for an Iceberg table. Use Iceberg's, which `lochan serve` has "
       "at iceberg+http://HOST:PORT/iceberg; or "
       "register the table to be read, "
       "with only USING iceberg LOCATION '...'.");
}

std::shared_ptr<const IcebergTable> OpenUnstored(TableDefinition table, const std::string& uuid,
                                                 TableServices services) {
  nlohmann::json document = EmptyDocument(1, uuid, UriOf(table.location));
  Updates updates = UpdatesFor(document, table.schema, OldRows::kGo);
  if (!table.external)
    updates.push_back({{"action", "set-properties"}, {"updates", {{kManagedKey, "true"}}}});
  LocatedTable located(Metadata::Of(Updated(std::move(document), updates, NowMillis())), "");
  return IcebergTable::Of(std::move(table), std::move(located), {}, std::move(services));
}

TableDefinition EntryOf(const TableHost& host, const IcebergTable& table, std::string metadata_file) {
  TableDefinition entry = table.definition();
  entry.schema = TableAt(IcebergKind(), {}, "").schema;
  if (host.catalog.traits().copies_columns) {
    entry.schema.fields = table.schema().fields;
    if (!table.options().Flag(option::kGarbageCollection))
      entry.schema.options.Set(option::kGarbageCollection.key, "false");
  }
  entry.is_owned = true;
  entry.metadata_file = std::move(metadata_file);
  return entry;
}

TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options) {
  if (columns.empty())
    Fail(ErrorCode::kInvalidArgument,
         "CREATE TABLE needs columns. List them after the name, add AS SELECT, or give the LOCATION of an "
         "Iceberg table.");
  if (!request.primary_keys.empty())
    Fail(ErrorCode::kUnsupported,
         "An Iceberg table has no primary key. Leave it out and change rows with MERGE, or write USING "
         "paimon.");
  if (options.Has(option::kGuessVersion))
    Fail(ErrorCode::kInvalidArgument, "Option '{}' is for a table that is only registered. Leave it out.",
         option::kGuessVersion.key);
  if (!options.Has(option::kFormatVersion))
    options.Set(option::kFormatVersion.key, option::kFormatVersion.default_value);
  // Java stores this in new tables too, since for a table without it the default is still gzip.
  if (!options.Has(option::kParquetCodec))
    options.Set(option::kParquetCodec.key, option::kParquetCodec.default_value);
  std::ranges::transform(columns, columns.begin(), AsIcebergColumn);
  TableSchema schema{.fields = std::move(columns),
                     .options = std::move(options),
                     .comment = request.comment,
                     .partition_terms = request.partition_terms};

  // By way of metadata, which checks the schema and gives its fields their ids.
  const nlohmann::json empty = EmptyDocument(1, "", "");
  const Metadata metadata =
      Metadata::Of(Updated(empty, UpdatesFor(empty, std::move(schema), OldRows::kGo), 0));
  return SchemaOf(metadata, metadata.schemas.at(metadata.current_schema_id));
}

Result Create(const TableHost& host, const NewTable& request, Options options) {
  TableDefinition table = request.definition;
  if (table.external && !request.start_query && request.columns.empty()) {
    if (!host.catalog.traits().serves_metadata) return RegisterToRead(host, request, options);
    Fail(ErrorCode::kUnsupported,
         "An Iceberg REST catalog cannot know a table only by its location. Query it with iceberg_scan(), or "
         "take it over with CALL sys.register_table.");
  }
  RequireOwningCatalog(host);
  ClearLocation(host, table);
  std::optional<QueryRows> query;
  if (request.start_query) query = request.start_query();
  table.schema = Define(request, query ? query->columns : request.columns, std::move(options));
  table.is_owned = true;
  if (host.dry_run) table.metadata_file = kUnstored;
  if (!host.dry_run && host.catalog.traits().serves_metadata)
    return CreateThroughService(host, std::move(table), query);
  return CreateWithFiles(host, table, query,
                         [&](RowSource* rows) { return StoreNewIceberg(host, table, rows); });
}

Result TakeOver(const TableHost& host, TableDefinition table, const std::string& metadata_file,
                const std::optional<TableDefinition>& before) {
  RequireOwningCatalog(host);
  if (host.catalog.traits().serves_metadata)
    return TakeOverThroughService(host, std::move(table), metadata_file);
  const bool keeps_pointers = host.catalog.traits().keeps_pointers;
  LocatedTable located(*host.storage, metadata_file);
  const std::string path = NormalizeLocation(located.file());
  if (!keeps_pointers &&
      (!FileNameOf(path).starts_with('v') || LocatedTable(*host.storage, located.root()).file() != path)) {
    Fail(ErrorCode::kUnsupported,
         "The filesystem catalog takes over only a Hadoop table, at its newest vN.metadata.json, and {} is "
         "not that. Use a SQL catalog.",
         path);
  }
  const std::string file = keeps_pointers ? located.Record(path) : "";
  table.is_owned = table.external = true;
  const std::shared_ptr<const IcebergTable> opened =
      IcebergTable::Of(table, std::move(located), {}, host.services_for(table));
  opened->CheckWritable();
  RefuseToShare(host, opened->location());

  TableDefinition entry = EntryOf(host, *opened, file);
  if (host.dry_run) entry.metadata_file = path;
  DecideCreation(entry, [&] {
    return before ? host.catalog.ReplaceTable(*before, entry) : host.catalog.CreateTable(entry);
  });
  if (host.dry_run) return DryRunResult("register " + entry.name.ToString());
  return FinishTakeOver(*IcebergTable::Open(entry, {}, host.services_for(entry)));
}

}  // namespace lochan::iceberg

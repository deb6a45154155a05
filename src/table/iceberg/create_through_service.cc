// Creates a table in a catalog that writes the metadata itself. The table is staged first, which tells where
// it would lie and gives credentials for that place. With rows, one commit then creates and fills it.

#include "base/errors.h"
#include "format/coerce.h"
#include "options/iceberg_options.h"
#include "table/iceberg/create.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/write/committer.h"
#include "table/iceberg/write/service_store.h"
#include "table/lifecycle/creation.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

json RequestToCreate(const TableDefinition& table) {
  const json empty = EmptyDocument(1, "", "");
  const json document = Updated(empty, UpdatesFor(empty, table.schema, OldRows::kGo), 0);
  json request = {{"schema", document.at("schemas").at(0)},
                  {"partition-spec", document.at("partition-specs").at(0)},
                  {"write-order", document.at("sort-orders").at(0)},
                  {"properties", document.at("properties")}};
  request["properties"][option::kFormatVersion.key] = document.at("format-version").dump();
  if (table.external) {
    request["location"] = UriOf(table.location);
  } else {
    request["properties"][kManagedKey] = "true";
  }
  return request;
}

// A catalog may give a new table the directory of one that was renamed, or dropped without its files. Each
// would then take the other's files for orphans, so the request is changed to ask for another directory.
LocatedTable StageInVacantPlace(const TableServices& services, const TableDefinition& table, json& request) {
  const auto stage = [&] {
    const std::optional<MetadataService::State> state = services.catalog.metadata->Stage(request);
    if (!state) FailNameTaken(table);
    return LocatedIn(*state);
  };
  LocatedTable staged = stage();
  if (!HoldsMetadata(*services.storage, staged.root()) &&
      !HoldsDataFiles(*services.storage, staged.root(), "parquet"))
    return staged;
  if (table.external) {
    Fail(ErrorCode::kAlreadyExists,
         "{} holds files already. If they are an Iceberg table, take it over with CALL sys.register_table. "
         "Otherwise give another LOCATION.",
         table.location);
  }
  request["location"] = LocationBeside(staged.Record(staged.root()));
  return stage();
}

}  // namespace

Result CreateThroughService(const TableHost& host, TableDefinition table,
                            const std::optional<QueryRows>& query) {
  json request = RequestToCreate(table);
  host.catalog.PrepareDatabase(table.name.database);
  const TableServices services = host.services_for(table);
  if (!query) {
    try {
      const LocatedTable staged = StageInVacantPlace(services, table, request);
      // The table that is created may get another directory than the one that was made for the staging.
      if (!table.external)
        services.storage->RemoveDirectory(staged.root(), Storage::Removal::kIfWithoutFiles);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;  // Some catalogs cannot stage.
    }
    DecideCreation(table, [&] { return services.catalog.metadata->Create(request).has_value(); });
    return {};
  }

  LocatedTable staged = StageInVacantPlace(services, table, request);
  table.location = staged.root();
  host.start_creating(table.location);
  TableServices creating = host.services_for(table);
  creating.create = [] {};  // The commit does that.
  const std::shared_ptr<const IcebergTable> opened =
      IcebergTable::Of(std::move(table), std::move(staged), {}, std::move(creating));
  const WriteSummary summary = opened->Write({}, query->read(WithFinestTimes(opened->schema().fields)).get());
  if (!summary.version) Committer(*opened).Commit([](const LocatedTable& /*head*/) { return Updates(); });
  return {.write = summary};
}

}  // namespace lochan::iceberg

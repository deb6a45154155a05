#include "table/paimon/create.h"

#include "base/errors.h"
#include "base/text.h"
#include "table/lifecycle/creation.h"
#include "table/lifecycle/directory_claim.h"
#include "table/lifecycle/new_schema.h"
#include "table/paimon/features.h"
#include "table/paimon/java_options.h"
#include "table/paimon/paimon_table.h"
#include "table/paimon/write/watcher_reports.h"

namespace lochan::paimon {
namespace {

// Creates the table, with `rows` if they are given. The first schema file is written after the first
// snapshot, because for some catalogs that file alone makes the table exist.
std::optional<WriteSummary> StoreNew(const TableHost& host, const TableDefinition& table, RowSource* rows) {
  TableDefinition entry = table;
  if (!host.catalog.traits().copies_columns) entry.schema = {};
  std::shared_ptr<const PaimonTable> opened;
  std::optional<WriteSummary> summary;
  const auto fill = [&](TableServices services) {
    services.create = [&, create = services.create] {
      create();
      if (rows != nullptr) ReportFirstPartitions(*opened);
    };
    opened = PaimonTable::Unstored(table, services);
    if (rows != nullptr) {
      summary = opened->Write({}, rows);
    } else {
      services.create();
    }
  };
  const auto enter = [&] {
    return opened->history().CreateSchema(0, table.schema) && host.catalog.CreateTable(entry);
  };
  const auto undo = [&] {
    host.catalog.DropTable(entry);
    host.storage->Delete(opened->history().SchemaPath(0));
  };
  CreateUnderClaim(host, table, {fill, enter, undo});
  return summary;
}

Result Register(const TableHost& host, const NewTable& request) {
  TableDefinition table = request.definition;
  if (request.start_query || !request.columns.empty() || !request.partition_keys.empty() ||
      !request.primary_keys.empty() || !request.properties.empty()) {
    Fail(ErrorCode::kAlreadyExists,
         "{} is a Paimon table already, with its own columns and options. Register it with only USING paimon "
         "LOCATION.",
         table.location);
  }
  const std::shared_ptr<const PaimonTable> opened = PaimonTable::Open(table, {}, host.services_for(table));
  if (host.catalog.traits().copies_columns) table.schema = opened->schema();
  return RegisterTable(host, table);
}

}  // namespace

TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options) {
  TableSchema schema = SchemaOf(request, std::move(columns), std::move(options));
  std::vector<std::string> keys = request.primary_keys;
  if (schema.options.Has(option::kPrimaryKey)) {
    if (!keys.empty())
      Fail(ErrorCode::kInvalidArgument, "Give PRIMARY KEY or the option 'primary-key', not both.");
    const std::string list = schema.options.Text(option::kPrimaryKey);
    for (const std::string_view key : Split(list, ',')) keys.emplace_back(Trim(key));
    schema.options.Unset(option::kPrimaryKey);
  }
  for (const std::string& key : keys) {
    Field& column = RequireKeyColumn(request, schema, "primary", key);
    column.type.nullable = false;
    schema.primary_keys.push_back(column.name);
  }
  // Paimon's default is dynamic buckets, which only a key that leaves out a partition key needs.
  const bool has_partition_keys = std::ranges::all_of(schema.partition_keys, [&](const std::string& key) {
    return std::ranges::contains(schema.primary_keys, key);
  });
  if (!keys.empty() && has_partition_keys && !schema.options.Has(option::kBucket))
    schema.options.Set(option::kBucket.key, "1");
  if (schema.options.Is(option::kFileFormat, "orc") && !schema.options.Has(option::kShiftedOrcInstants))
    schema.options.Set(option::kShiftedOrcInstants.key, "false");
  if (schema.options.Has(option::kFallbackBranch))
    Fail(ErrorCode::kInvalidArgument,
         "A new table has no branch for '{}' to name. Set it with ALTER TABLE once there is one.",
         option::kFallbackBranch.key);
  schema.options = InJavaSpelling(schema.options);
  Validate(schema);
  return schema;
}

Result Create(const TableHost& host, const NewTable& request, Options options) {
  TableDefinition table = request.definition;
  ClearLocation(host, table);
  if (table.external && History(host.storage, table.location, "", host.context).NewestSchemaId())
    return Register(host, request);
  std::optional<QueryRows> query;
  if (request.start_query) query = request.start_query();
  table.schema = Define(request, query ? query->columns : request.columns, std::move(options));
  if (table.external) CheckHasNoDataFiles(host, table);
  return CreateWithFiles(host, table, query, [&](RowSource* rows) { return StoreNew(host, table, rows); });
}

// The client may ask for options that only other engines can write, so they are not checked.
void CreateAsDefined(const TableHost& host, TableDefinition table) {
  for (Field& field : table.schema.fields) {
    if (std::ranges::contains(table.schema.primary_keys, field.name)) field.type.nullable = false;
  }
  StoreNew(host, table, nullptr);
}

}  // namespace lochan::paimon

#include "table/iceberg/alter.h"

#include "base/errors.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/write/write.h"
#include "table/results.h"

namespace lochan::iceberg {
namespace {

TableSchema ChangedSchema(const Metadata& table, const SchemaChange& change) {
  Metadata current = table;
  TableSchema schema = SchemaOf(current, *current.Select({}).columns);
  change(schema);
  return schema;
}

// What a change of the columns, the partitioning or the sort order was computed from.
nlohmann::json DefinitionIn(const Metadata& table) {
  nlohmann::json parts;
  for (const char* key : {"format-version", "schemas", "current-schema-id", "partition-specs",
                          "default-spec-id", "sort-orders", "default-sort-order-id"})
    parts.push_back(Optional(*table.document, key));
  return parts;
}

}  // namespace

Result Alter(const TableHost& host, const TableDefinition& definition, const SchemaChange& change) {
  const std::shared_ptr<const IcebergTable> table =
      IcebergTable::Open(definition, {}, host.services_for(definition));
  if (host.dry_run) {
    TableDefinition after = definition;
    after.schema = ChangedSchema(table->metadata(), change);
    UpdatesFor(*table->metadata().document, after.schema, OldRows::kStay);
    host.catalog.ReplaceTable(definition, after);
    return DryRunResult("alter " + table->name());
  }
  Committer(*table).Commit([&](const LocatedTable& head) {
    Updates updates =
        UpdatesFor(*head.metadata().document, ChangedSchema(head.metadata(), change), OldRows::kStay);
    return updates.empty() ? std::nullopt : std::optional(std::move(updates));
  });
  return {};
}

WriteSummary Replace(const IcebergTable& table, const TableSchema& schema, RowSource& rows) {
  if (table.branch())
    Fail(ErrorCode::kUnsupported,
         "All the branches of {} share their columns, so one cannot be replaced alone. Use INSERT OVERWRITE.",
         table.name());
  const nlohmann::json& document = *table.metadata().document;
  SnapshotUpdate update{.first = UpdatesFor(document, schema, OldRows::kGo)};
  update.check = [&](const LocatedTable& head) {
    if (DefinitionIn(head.metadata()) != DefinitionIn(table.metadata())) table.FailOutdated("altered");
    return true;
  };
  // The rows are written for the table as it will be.
  const std::shared_ptr<const IcebergTable> next =
      IcebergTable::Of(table.definition(),
                       {Metadata::Of(Updated(document, update.first, NowMillis())), table.located().file()},
                       {}, table.services());
  if (next->metadata().current_schema_id != table.metadata().current_schema_id)
    update.notes[summary_key::kNewColumns] = "true";

  Committer committer(table);
  return StageAndCommit(committer, std::move(update), [&](JobFiles& output, SnapshotUpdate& staged) {
    staged.added = WriteNewRows(*next, output, rows);
    staged.written_for = next.get();
    StageOverwrite(table, output, PartitionSelection::Matching(table, {PartitionPattern()}), staged);
  });
}

}  // namespace lochan::iceberg

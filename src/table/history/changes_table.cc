#include "table/history/changes_table.h"

#include "base/errors.h"
#include "table/scan/mapped_columns.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

std::shared_ptr<const Table> TableOfDeltas(const std::shared_ptr<const Table>& table,
                                           std::vector<VersionDelta> deltas) {
  const TableSchema& own = table->definition().schema;
  TableDefinition definition{.name = table->definition().name, .schema = {own.fields, own.partition_keys}};
  std::vector<Field>& fields = definition.schema.fields;
  fields.push_back({std::string(kChangeTypeColumn)});
  fields.push_back({std::string(kCommitVersionColumn), {TypeKind::kBigInt}});

  auto plan = [table, fields, deltas = std::move(deltas)](const ScanFilter& filter) {
    const std::vector<Field>& stored = table->definition().schema.fields;
    std::vector<std::unique_ptr<ScanPlan>> plans;
    const auto add = [&](const VersionDelta::Planner& files, std::string type, std::int64_t version) {
      if (!files) return;
      std::vector<ColumnMap::Source> sources;
      for (int column = 0; column < std::ssize(stored); ++column) sources.push_back({column});
      sources.push_back({.constant = std::move(type)});
      sources.push_back({.constant = version});
      plans.push_back(ColumnMap(stored, fields, std::move(sources)).Plan(filter, files));
    };
    for (const VersionDelta& delta : deltas) {
      add(delta.removed, "delete", delta.version);
      add(delta.added, "insert", delta.version);
    }
    return ConcatenatePlans(std::move(plans));
  };
  return std::make_shared<PlannedTable>(std::move(definition), std::move(plan));
}

}  // namespace

ChangeTables OpenChanges(const std::shared_ptr<const Table>& table, std::int64_t from,
                         std::optional<std::int64_t> to) {
  const Versions& versions = VersionsOf(*table, "table_changes");
  if (versions.has_rising_numbers() && (from < 0 || to.value_or(from) < from)) {
    Fail(
        ErrorCode::kInvalidArgument,
        "table_changes takes the version before the first change, which is 0 or more, and then a later one.");
  }
  for (const std::string_view name : {kChangeTypeColumn, kCommitVersionColumn}) {
    if (FindField(table->definition().schema.fields, name) < 0) continue;
    Fail(ErrorCode::kUnsupported, "{} has a column {}, a name that table_changes needs. Rename the column.",
         table->definition().name.ToString(), name);
  }
  std::vector<VersionDelta> plain;
  std::vector<VersionDelta> rewritten;
  for (VersionDelta& delta : versions.DeltasBetween(from, to))
    (delta.removed && delta.added ? rewritten : plain).push_back(std::move(delta));
  return {TableOfDeltas(table, std::move(plain)), TableOfDeltas(table, std::move(rewritten))};
}

}  // namespace lochan

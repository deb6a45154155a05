#include <algorithm>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/constraints.h"
#include "session/table_location.h"
#include "sql/statements/execute.h"
#include "table/abilities.h"
#include "table/partition_spec.h"
#include "table/results.h"

namespace lochan {
namespace {

bool Holds(std::string_view relation, std::weak_ordering order) {
  if (order < 0) return relation.starts_with('<');
  return order > 0 ? relation.contains('>') : relation.contains('=');
}

// A pattern for each partition that meets all the comparisons. As in SQL, null is neither less nor greater
// than a value.
std::vector<PartitionPattern> PartitionsInRange(
    const WritableTable& table, const std::vector<statement::PartitionComparison>& comparisons) {
  std::vector<Partition> partitions = table.Partitions({PartitionPattern(table.names().depth())});
  for (const auto& [term, relation] : comparisons) {
    const BoundSpec bound(table, {term});
    bound.RequireValues();
    const std::size_t level = FindField(table.names().keys(), term.key);
    const Value& value = bound.values.at(level).value();
    std::erase_if(partitions, [&](const Partition& values) {
      return IsNull(values[level]) != IsNull(value) || !Holds(relation, Compare(values[level], value));
    });
  }
  std::vector<PartitionPattern> patterns;
  for (const Partition& values : partitions) patterns.emplace_back(values.begin(), values.end());
  return patterns;
}

}  // namespace

Result Execute(Session& session, const statement::ShowPartitions& show) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(show.table);
  RequirePartitions(*table);
  Rows rows;
  for (const Partition& values : table->ReadablePartitions({BoundSpec(*table, show.partition).values}))
    rows.push_back({table->names().Display(values)});
  return RowsResult({{"partition"}}, rows);
}

Result Execute(Session& session, const statement::AddPartitions& add) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(add.table);
  const auto check_location = [&](const std::string& location) {
    const AttachedCatalog& home = session.CatalogOf(table->definition().name);
    CheckNoTableOverlaps(home, location);
    if (!ConstraintsOf(table->schema()).empty())
      session.context().Warn(
          Format("The rows in {} are not checked against the table's constraints.", location));
    return CheckedLocation(home, location);
  };
  return PartitionDirectoriesOf(*table, "ADD PARTITION")
      .AddPartitions(add.items, add.if_not_exists, check_location);
}

Result Execute(Session& session, const statement::Repair& repair) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(repair.table);
  return PartitionDirectoriesOf(*table, "MSCK REPAIR TABLE").Repair(repair.add, repair.drop);
}

Result Execute(Session& session, const statement::DropPartitions& drop) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(drop.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  RequirePartitions(*table);

  std::vector<PartitionPattern> patterns;
  std::vector<Partition> required;
  for (const PartitionSpec& spec : drop.specs) {
    const BoundSpec bound(*table, spec);
    bound.RequireValues();
    patterns.push_back(bound.values);
    if (!drop.if_exists && bound.is_whole()) required.push_back(bound.Whole(*table));
  }
  for (const auto& comparisons : drop.ranges)
    std::ranges::move(PartitionsInRange(*table, comparisons), std::back_inserter(patterns));
  const auto dropped =
      patterns.empty() ? PartitionSet() : std::ranges::to<PartitionSet>(table->Partitions(patterns));
  for (const Partition& values : required) {
    if (!dropped.contains(values)) FailNoSuchPartition(*table, values);
  }

  std::vector<std::string> names;
  for (const Partition& values : dropped) names.push_back(table->names().Display(values));
  const std::string what = Format("{} of {}{}{}", Counted(std::ssize(names), "partition"), table->name(),
                                  names.empty() ? "" : ": ", JoinSome(names));
  const std::vector<std::string> kept = table->LocationsKeptByDrop({dropped.begin(), dropped.end()});
  const std::string keeping = kept.empty() ? "" : Format(" The files in {} are kept.", JoinSome(kept));
  if (session.dry_run()) return {.note = DryRunResult("drop " + what).note + keeping};
  if (dropped.empty()) session.LeaveReceipt();
  const std::optional<std::int64_t> version =
      dropped.empty() ? std::nullopt : table->DropPartitions(patterns);
  return {.note = Format("Dropped {}.{}{}", what, keeping,
                         version ? Format(" This made version {}.", *version) : "")};
}

}  // namespace lochan

#include "table/history/versions.h"

#include <ranges>
#include "base/errors.h"
#include "base/text.h"
#include "table/kind.h"
#include "table/scan/computed_table.h"

namespace lochan {

const Versions& VersionsOf(const Table& table, std::string_view statement) {
  if (table.writable() != nullptr && table.writable()->versions() != nullptr)
    return *table.writable()->versions();
  Fail(ErrorCode::kUnsupported,
       "{} is for the current state of a table that lochan can write, and {} is not that.", statement,
       table.definition().name.ToString());
}

ScanFilter FilterFor(const PartitionSet& partitions) {
  const auto prefixes = std::make_shared<PartitionSet>();
  for (const Partition& values : partitions) {
    for (std::size_t length = 0; length <= values.size(); ++length)
      prefixes->emplace(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(length));
  }
  return {.may_contain = [prefixes](const Partition& prefix) { return prefixes->contains(prefix); }};
}

std::vector<Field> HistoryColumns() {
  const DataType count{TypeKind::kBigInt};
  return {{"version", count},      {"committed_at", {TypeKind::kTimestampLtz, 3}},
          {"operation"},           {"user"},
          {"commit_id"},           {"statement"},
          {"partitions"},          {"rows_added", count},
          {"rows_removed", count}, {"restorable", {TypeKind::kBoolean}}};
}

std::vector<Value> HistoryRow(const HistoryEntry& entry) {
  return {entry.version,
          entry.committed_millis,
          entry.note.operation,
          TextOrNull(entry.note.user),
          TextOrNull(entry.commit_id),
          TextOrNull(entry.note.statement),
          TextOrNull(Join(entry.partitions, ", ")),
          OrNull(entry.rows_added),
          OrNull(entry.rows_removed),
          std::int64_t{entry.is_restorable ? 1 : 0}};
}

std::shared_ptr<const Table> HistoryTable(std::shared_ptr<const Table> table) {
  const Versions& versions = VersionsOf(*table, "The history");
  TableName name = table->definition().name;
  name.table += "$history";
  return MakeComputedTable(
      name, HistoryColumns(), [table = std::move(table), &versions](const auto& is_needed) {
        return std::ranges::to<Rows>(versions.ListHistory(is_needed) | std::views::transform(HistoryRow));
      });
}

std::string CommitKeyOf(std::string_view commit_id) {
  return std::string(commit_id.substr(0, commit_id.rfind('#')));
}

}  // namespace lochan

#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "options/memory_shares.h"
#include "schema/find_field.h"
#include "session/sort_rows.h"
#include "sql/change/conditions.h"
#include "sql/change/partition_condition.h"
#include "sql/change/sql_builder.h"
#include "sql/parser/query_translation.h"
#include "sql/statements/execute.h"
#include "table/abilities.h"
#include "table/results.h"
#include "table/scan/plan_rows.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

constexpr std::size_t kMostZOrderColumns = 8;

// The order, with its columns spelled as the table has them.
RowOrder CheckedOrder(const WritableTable& table, RowOrder order) {
  for (RowOrder::Key& key : order.keys) {
    key.column = table.schema().fields[RequireField(table.schema().fields, key.column, table.name())].name;
    if (std::ranges::contains(table.schema().partition_keys, key.column))
      Fail(ErrorCode::kInvalidArgument,
           "'{}' is a partition key, so a file has only one value of it. Sort by other columns.", key.column);
  }
  if (order.is_zorder && order.keys.size() > kMostZOrderColumns)
    Fail(ErrorCode::kInvalidArgument,
         "ZORDER BY takes at most {} columns. Name those that queries filter by most.", kMostZOrderColumns);
  return order;
}

// To sort is to rewrite every file. Otherwise only a partition's small files are joined, if it has several.
std::vector<std::size_t> FilesToRewrite(const WritableTable& table, const ScanPlan& plan, bool sorts) {
  const std::int64_t small_size = table.options().Number(option::kTargetFileSize) / 10 * 7;
  std::map<Partition, std::vector<std::size_t>, PartitionLess> by_partition;
  for (std::size_t i = 0; i < plan.file_count(); ++i) {
    if (sorts || plan.file(i).size < small_size) by_partition[plan.partition_of(i)].push_back(i);
  }
  std::vector<std::size_t> chosen;
  for (const std::vector<std::size_t>& files : by_partition | std::views::values) {
    if (sorts || files.size() > 1) std::ranges::copy(files, std::back_inserter(chosen));
  }
  return chosen;
}

Result Optimized(WriteSummary summary) {
  if (summary.landed_before) return {.write = std::move(summary)};
  std::string note = summary.version ? Format("Optimized {}, replacing {} by {}.", summary.table,
                                              Counted(summary.deleted_files, "file"), summary.files)
                                     : Format("Nothing to optimize in {}.", summary.table);
  summary.deleted_rows = 0;
  return {.write = std::move(summary), .note = std::move(note)};
}

// The commit does not check what was read, but only that its own files are still there. So appends can run
// beside it.
Result RewriteFiles(Session& session, const std::shared_ptr<const WritableTable>& table, RowOrder order,
                    ScanFilter filter) {
  order.groups = table->schema().partition_keys;
  std::vector<RemovedFile> removed;
  const WriteMode mode{.kind = WriteMode::Kind::kRewrite, .removed_files = &removed, .keeps_rows = true};
  if (table->shared_writes() != nullptr) table->shared_writes()->CheckWrite(mode);

  filter.is_validated = false;
  const std::unique_ptr<ScanPlan> plan = table->Plan(filter);
  std::vector<std::string> saved;
  for (const std::size_t i : FilesToRewrite(*table, *plan, !order.keys.empty())) {
    removed.push_back({plan->partition_of(i), plan->file(i)});
    saved.push_back(plan->Save(i, i + 1).value());
  }
  if (session.dry_run())
    return DryRunResult(Format("rewrite {} of {}", Counted(std::ssize(removed), "file"), table->name()));
  if (removed.empty()) return Optimized({table->name()});

  const auto files =
      std::make_shared<PlannedTable>(table->definition(), [table, saved](const ScanFilter& /*filter*/) {
        std::vector<std::unique_ptr<ScanPlan>> plans;
        for (const std::string& file : saved) plans.push_back(table->Restore(file, {}));
        return ConcatenatePlans(std::move(plans));
      });
  const std::unique_ptr<RowSource> rows = order.keys.empty()
                                              ? ReadAllColumns(files, files->Plan({}), session.context(),
                                                               MemoryShares(session.settings()).read_ahead)
                                              : SortRows(session.engine(), files, order);
  return Optimized(table->Write(mode, rows.get()));
}

// WHERE may name any column, and chooses the files that may have such rows.
Result RewriteOwnFiles(Session& session, const std::shared_ptr<const WritableTable>& table,
                       const std::optional<QueryText>& condition, const RowOrder& order) {
  if (condition) RefuseUnfilledVariables(*table, *condition);
  const std::shared_ptr<const ScanPlan> plan =
      condition ? session.engine().PlanWhere(
                      table, condition->script.substr(condition->begin, condition->end - condition->begin))
                : table->Plan({});
  WriteSummary summary = plan ? table->own_rewrites()->Optimize(*plan, order) : WriteSummary{table->name()};
  if (session.dry_run())
    return DryRunResult(Format("rewrite {} of {}", Counted(summary.deleted_files, "file"), table->name()));
  return Optimized(std::move(summary));
}

}  // namespace

Result Execute(Session& session, const statement::Optimize& optimize) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(optimize.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  RowOrder order = CheckedOrder(*table, optimize.order);
  if (table->own_rewrites() != nullptr) return RewriteOwnFiles(session, table, optimize.condition, order);
  std::vector<PartitionPattern> patterns(1, PartitionPattern(table->names().depth()));
  ScanFilter filter;
  if (optimize.condition) {
    const PartitionChooser choose = ChooserFor(session, *table, optimize.condition);
    const PartitionSet chosen = choose(std::ranges::to<PartitionSet>(table->Partitions(patterns)));
    filter = FilterFor(chosen);
    patterns.clear();
    for (const Partition& values : chosen) patterns.emplace_back(values.begin(), values.end());
  }
  if (order.keys.empty()) {
    if (std::optional<WriteSummary> summary = table->Compact(patterns))
      return session.dry_run() ? DryRunResult("compact " + table->name()) : Optimized(std::move(*summary));
  }
  return RewriteFiles(session, table, std::move(order), std::move(filter));
}

}  // namespace lochan

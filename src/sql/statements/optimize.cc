#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "options/memory_shares.h"
#include "schema/find_field.h"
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

// The columns to sort by, in quotes.
std::vector<std::string> SortColumns(const WritableTable& table, const statement::Optimize& optimize) {
  std::vector<std::string> names;
  for (const statement::Optimize::SortKey& key : optimize.order) {
    const std::string& name =
        table.schema().fields[RequireField(table.schema().fields, key.column, table.name())].name;
    if (std::ranges::contains(table.schema().partition_keys, name))
      Fail(ErrorCode::kInvalidArgument,
           "'{}' is a partition key, so a file has only one value of it. Sort by other columns.", name);
    names.push_back(DoubleQuoted(name));
  }
  if (optimize.is_zorder && names.size() > kMostZOrderColumns)
    Fail(ErrorCode::kInvalidArgument,
         "ZORDER BY takes at most {} columns. Name those that queries filter by most.", kMostZOrderColumns);
  return names;
}

// A query for the rows of `source`, each partition's together and in order.
std::string SortingQuery(const WritableTable& table, const statement::Optimize& optimize,
                         const std::string& source) {
  const std::vector<std::string> columns = SortColumns(table, optimize);
  const std::string keys = QuotedList(table.schema().partition_keys);
  std::vector<std::string> order;
  if (!keys.empty()) order.push_back(keys);
  std::string from = source;
  if (optimize.is_zorder && columns.size() > 1) {
    // Each column's value becomes its rank, so that any type and any skew fill the bits alike. The bits are
    // interleaved.
    const std::size_t bits = std::min<std::size_t>(16, 62 / columns.size());
    std::vector<std::string> ranks;
    std::vector<std::string> terms;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      ranks.push_back(Format("(percent_rank() OVER ({} ORDER BY {}) * {})::BIGINT AS _lochan_rank_{}",
                             keys.empty() ? "" : "PARTITION BY " + keys, columns[i], (1 << bits) - 1, i));
      for (std::size_t bit = 0; bit < bits; ++bit)
        terms.push_back(
            Format("(((_lochan_rank_{} >> {}) & 1) << {})", i, bit, (bit + 1) * columns.size() - 1 - i));
    }
    from = Format("(SELECT *, {} FROM {})", Join(ranks, ", "), source);
    order.push_back(Join(terms, " + "));
  } else {
    for (std::size_t i = 0; i < columns.size(); ++i)
      order.push_back(columns[i] + " " + optimize.order[i].direction);
  }
  return Format("SELECT {} FROM {} ORDER BY {}", QuotedList(FieldNames(table.schema().fields)), from,
                Join(order, ", "));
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
Result RewriteFiles(Session& session, const std::shared_ptr<const WritableTable>& table,
                    const statement::Optimize& optimize, ScanFilter filter) {
  constexpr const char* kFiles = "_lochan_files";
  std::vector<RemovedFile> removed;
  const WriteMode mode{.kind = WriteMode::Kind::kRewrite, .removed_files = &removed, .keeps_rows = true};
  if (table->shared_writes() != nullptr) table->shared_writes()->CheckWrite(mode);
  const SqlBuilder sql(optimize.order.empty() ? "" : SortingQuery(*table, optimize, kFiles));

  filter.is_validated = false;
  const std::unique_ptr<ScanPlan> plan = table->Plan(filter);
  std::vector<std::string> saved;
  for (const std::size_t i : FilesToRewrite(*table, *plan, !sql.empty())) {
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
  if (sql.empty()) {
    const std::unique_ptr<RowSource> rows = ReadAllColumns(files, files->Plan({}), session.context(),
                                                           MemoryShares(session.settings()).read_ahead);
    return Optimized(table->Write(mode, rows.get()));
  }
  session.AddQueryTable(kFiles, files);
  const std::unique_ptr<RunningQuery> query = session.Query(sql.text());
  return Optimized(table->Write(mode, query->RowsAs(table->schema().fields).get()));
}

}  // namespace

Result Execute(Session& session, const statement::Optimize& optimize) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(optimize.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  std::vector<PartitionPattern> patterns(1, PartitionPattern(table->names().depth()));
  ScanFilter filter;
  if (optimize.condition) {
    const PartitionChooser choose = ChooserFor(session, *table, optimize.condition);
    const PartitionSet chosen = choose(std::ranges::to<PartitionSet>(table->Partitions(patterns)));
    filter = FilterFor(chosen);
    patterns.clear();
    for (const Partition& values : chosen) patterns.emplace_back(values.begin(), values.end());
  }
  if (optimize.order.empty()) {
    if (std::optional<WriteSummary> summary = table->Compact(patterns))
      return session.dry_run() ? DryRunResult("compact " + table->name()) : Optimized(std::move(*summary));
  }
  return RewriteFiles(session, table, optimize, std::move(filter));
}

}  // namespace lochan

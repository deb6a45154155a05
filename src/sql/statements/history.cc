#include <arrow/api.h>

#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/memory_shares.h"
#include "schema/constraints.h"
#include "session/table_location.h"
#include "sql/change/partition_condition.h"
#include "sql/change/sql_builder.h"
#include "sql/statements/execute.h"
#include "sql/statements/replace_table.h"
#include "table/history/partition_expiry.h"
#include "table/results.h"
#include "table/scan/plan_rows.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

std::unique_ptr<RowSource> ReadWhole(const Session& session, const std::shared_ptr<const Table>& table) {
  return ReadAllColumns(table, table->Plan({}), session.context(),
                        MemoryShares(session.settings()).read_ahead);
}

class FirstRows final : public RowSource {
 public:
  FirstRows(std::unique_ptr<RowSource> rows, std::int64_t count) : rows_(std::move(rows)), left_(count) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = left_ > 0 ? rows_->Next() : nullptr;
    return batch ? batch->Slice(0, std::exchange(left_, left_ - batch->num_rows())) : nullptr;
  }

 private:
  std::unique_ptr<RowSource> rows_;
  std::int64_t left_;
};

TableVersion VersionNamedBy(Session& session, const statement::Restore& restore) {
  if (!restore.time) return {.name = restore.version};
  SqlBuilder sql("SELECT epoch_us(");
  sql << Bracketed(*restore.time) << "::TIMESTAMPTZ)";
  const std::unique_ptr<RunningQuery> query = session.Query(sql.text());
  const Value micros = ValueAt(*query->Rows()->Next()->column(0), 0);
  if (IsNull(micros))
    Fail(ErrorCode::kInvalidArgument, "TIMESTAMP AS OF is null. Give a time, such as '2026-05-01 10:00:00'.");
  return {.as_of_millis = FloorDivide(std::get<std::int64_t>(micros), 1000)};
}

// A constraint may be newer than the version.
void CheckRestoredRows(Session& session, const WritableTable& table, const std::shared_ptr<const Table>& past,
                       const PartitionChooser& choose) {
  if (ConstraintsOf(table.schema()).empty()) return;
  const ScanFilter chosen = FilterFor(choose(PartitionsOf(*past->Plan({}))));
  try {
    session.constraints().Check(
        table.definition(),
        std::make_shared<PlannedTable>(past->definition(), [past, chosen](const ScanFilter& filter) {
          return past->Plan({filter.filter, chosen.may_contain});
        }));
  } catch (const Error& error) {
    throw Reworded(
        error, error.code(),
        Format("{}\nNothing was restored. To bring that row back, drop the constraint first.", error.what()));
  }
}

// Undoes a CREATE OR REPLACE that changed the columns, by another.
Result RestoreColumnsAndRows(Session& session, const WritableTable& table, const statement::Restore& restore,
                             const std::shared_ptr<const Table>& past) {
  if (restore.condition) {
    Fail(ErrorCode::kUnsupported,
         "{} had other columns at that version, before a CREATE OR REPLACE, so only all of it can be "
         "restored. Leave out "
         "WHERE.",
         table.name());
  }
  std::vector<Field> columns = past->definition().schema.fields;
  for (Field& column : columns) column.type.nullable = true;
  return ReplaceWith(session, table, WithColumns(table, columns), *ReadWhole(session, past));
}

// Returns their names. The table is opened as a write's, so that the drop is checked against what was read.
std::vector<std::string> DropExpiredPartitions(const Session& session, const TableReference& name) {
  const auto [definition, branch] = session.RequireTarget(name);
  if (branch) return {};  // Vacuum() refuses it.
  TableServices services = session.ServicesFor(definition);
  services.is_writer = !session.dry_run();
  const std::shared_ptr<const WritableTable> table = OpenWritable(definition, std::move(services));
  std::vector<PartitionPattern> patterns;
  std::vector<std::string> names;
  for (const Partition& values : FindExpiredPartitions(*table)) {
    patterns.emplace_back(values.begin(), values.end());
    names.push_back(table->names().Display(values));
  }
  if (!patterns.empty() && !session.dry_run()) table->DropPartitions(patterns);
  return names;
}

}  // namespace

Result Execute(Session& session, const statement::DescribeHistory& describe) {
  const std::shared_ptr<const Table> history = HistoryTable(session.OpenForQuery({describe.table}));
  return StreamResult(
      ToArrowSchema(history->definition().schema.fields),
      std::make_unique<FirstRows>(ReadWhole(session, history), describe.limit.value_or(INT32_MAX)));
}

Result Execute(Session& session, const statement::Restore& restore) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(restore.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  const Versions& versions = VersionsOf(*table, "RESTORE");
  const AttachedCatalog& home = session.CatalogOf(table->definition().name);
  const RestoreRequest request{
      versions.ResolveVersion(VersionNamedBy(session, restore)),
      ChooserFor(session, *table, restore.condition),
      [&](const std::string& location) { CheckNoTableOverlaps(home, CheckedLocation(home, location)); },
      restore.condition.has_value()};
  const Versions::Past past = versions.PastAt(request.version);
  std::string what = Format("{} to version {}", table->name(), request.version);
  if (past.has_other_columns) {
    Result result = RestoreColumnsAndRows(session, *table, restore, past.rows);
    if (result.write) result.note = Format("Restored {}, with the columns that it had.", what);
    return result;
  }

  CheckRestoredRows(session, *table, past.rows, request.choose);
  WriteSummary summary = versions.RestoreFiles(request);
  if (summary.landed_before) return {.write = std::move(summary)};
  if (summary.partitions.empty() && summary.files == 0 && summary.deleted_files == 0) {
    const std::string note =
        Format("Nothing to restore: {}{} has the rows of version {}.",
               restore.condition ? "what WHERE chooses of " : "", table->name(), request.version);
    return session.dry_run() ? Result{.note = note} : Result{.write = std::move(summary), .note = note};
  }
  if (!summary.partitions.empty())
    what = Format("{} ({}) of {}", Counted(std::ssize(summary.partitions), "partition"),
                  JoinSome(summary.partitions), what);
  what += Format(", bringing back {} and removing {}", Counted(summary.files, "file"), summary.deleted_files);
  return session.dry_run() ? DryRunResult("restore " + what)
                           : Result{.write = std::move(summary), .note = Format("Restored {}.", what)};
}

Result CallExpirePartitions(Session& session, const TableReference& name) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(name);
  if (!table->options().Has(option::kPartitionExpiry) || table->branch()) {
    Fail(ErrorCode::kInvalidArgument,
         "Partitions expire only in the main branch of a table that has '{}'. Set it with ALTER TABLE.",
         option::kPartitionExpiry.key);
  }
  const std::vector<std::string> names = DropExpiredPartitions(session, name);
  const std::string what = Format("{} of {}{}{}", Counted(std::ssize(names), "expired partition"),
                                  table->name(), names.empty() ? "" : ": ", JoinSome(names));
  return session.dry_run() ? DryRunResult("drop " + what) : Result{.note = Format("Dropped {}.", what)};
}

// It may make several commits and can always be repeated, so it takes no commit id.
Result Execute(Session& session, const statement::Vacuum& vacuum) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(vacuum.table);
  const Versions& versions = VersionsOf(*table, "VACUUM");
  const std::vector<std::string> names = DropExpiredPartitions(session, vacuum.table);

  const VacuumRequest request{vacuum.retain};
  const std::string expired =
      Format("{} of {}", Counted(versions.Vacuum(request), "old version"), table->name());
  const std::string dropped =
      Format("{}: {}", Counted(std::ssize(names), "expired partition"), JoinSome(names));
  if (session.dry_run()) {
    return DryRunResult(Format("remove {}{}{}", expired, request.erases() ? ", erase its deleted rows" : "",
                               names.empty() ? "" : ", and drop " + dropped));
  }
  return {.note = Format("Removed {}.{}{}", expired, request.erases() ? " Its deleted rows are erased." : "",
                         names.empty() ? "" : Format(" Dropped {}.", dropped))};
}

}  // namespace lochan

#include "sql/api/table_scan.h"

#include <arrow/api.h>

#include "options/memory_shares.h"
#include "schema/find_field.h"
#include "sql/api/engine_option.h"
#include "sql/api/exact_rows.h"
#include "sql/statements/execute.h"
#include "table/packed.h"
#include "table/results.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

struct PackedTask {
  TableDefinition table;
  std::string name;  // With any branch.
  std::optional<TableVersion> version;
  std::string shape;
  std::vector<int> columns;
  std::string where;
  std::string files;
  // Each file's pieces are divided into `shares` equal parts, and the task reads the part numbered `share`.
  std::size_t share = 0;
  std::size_t shares = 1;
};

LOCHAN_PACKABLE(PackedTask, it.table, it.name, it.version, it.shape, it.columns, it.where, it.files, it.share,
                it.shares)

class SomePieces final : public FileReader {
 public:
  SomePieces(std::unique_ptr<FileReader> file, std::size_t share, std::size_t shares)
      : file_(std::move(file)) {
    const std::vector<std::int64_t> all = file_->PieceSizes();
    first_ = all.size() * share / shares;
    for (std::size_t i = first_; i < all.size() * (share + 1) / shares; ++i) sizes_.push_back(all[i]);
  }

  std::vector<std::int64_t> PieceSizes() const override { return sizes_; }
  std::unique_ptr<RowSource> Load(std::size_t piece) const override { return file_->Load(first_ + piece); }

 private:
  std::unique_ptr<FileReader> file_;
  std::size_t first_ = 0;
  std::vector<std::int64_t> sizes_;
};

class PlanShare final : public ScanPlan {
 public:
  PlanShare(std::unique_ptr<ScanPlan> plan, const PackedTask& task) : plan_(std::move(plan)), task_(task) {}

  std::size_t file_count() const override { return plan_->file_count(); }
  const FileInfo& file(std::size_t index) const override { return plan_->file(index); }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override { return std::nullopt; }
  Opener Project(std::vector<int> columns) const override {
    return [this, open = plan_->Project(std::move(columns))](std::size_t index) {
      return std::make_unique<SomePieces>(open(index), task_.share, task_.shares);
    };
  }

 private:
  std::unique_ptr<ScanPlan> plan_;
  const PackedTask& task_;
};

// The table as if it held only a task's files.
class TaskTable final : public Table {
 public:
  TaskTable(std::shared_ptr<const Table> table, PackedTask task)
      : table_(std::move(table)), task_(std::move(task)) {}

  const TableDefinition& definition() const override { return table_->definition(); }
  // Tasks that share a file must all see the same pieces, so they do not prune by the filter.
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override {
    return std::make_unique<PlanShare>(
        table_->Restore(task_.files, task_.shares == 1 ? filter.filter : Filter()), task_);
  }

 private:
  std::shared_ptr<const Table> table_;
  PackedTask task_;
};

std::vector<int> ColumnsOf(const Table& table, const ScanRequest& request) {
  const std::vector<Field>& fields = table.definition().schema.fields;
  std::vector<int> columns;
  for (const std::string& name : request.columns.value_or(FieldNames(fields))) {
    const int column = RequireField(fields, name, table.definition().name.ToString());
    if (std::ranges::contains(columns, column))
      Fail(ErrorCode::kInvalidArgument, "Column '{}' is named twice. Name it once.", name);
    columns.push_back(column);
  }
  return columns;
}

Result Read(Session& session, const std::shared_ptr<const Table>& table, const std::vector<int>& columns,
            const std::string& where) {
  const std::vector<Field> fields = FieldsAt(table->definition().schema, columns);
  return StreamResult(ToArrowSchema(fields),
                      where.empty() ? ReadPlan(table, table->Plan({}), columns, session.context(),
                                               MemoryShares(session.settings()).read_ahead)
                                    : ReadExactRows(session.engine(), table, columns, where));
}

std::shared_ptr<const ScanPlan> PlanOf(Session& session, const std::shared_ptr<const Table>& table,
                                       const std::string& where) {
  if (where.empty()) return table->Plan({});
  std::shared_ptr<const ScanPlan> plan = session.engine().PlanWhere(table, where);
  if (!session.engine().was_repeatable()) {
    Fail(ErrorCode::kInvalidArgument,
         "The condition reads the clock, a random number or another table, so its tasks could disagree. Work "
         "that value out first, and write it as a constant.");
  }
  return plan;
}

}  // namespace

std::shared_ptr<arrow::Schema> SchemaOf(const Session& session, const ScanRequest& request) {
  const std::shared_ptr<const Table> table = session.OpenForQuery(request.source);
  return ToArrowSchema(FieldsAt(table->definition().schema, ColumnsOf(*table, request)));
}

Result StartScan(Session& session, const ScanRequest& request) {
  const std::shared_ptr<const Table> table = session.OpenForQuery(request.source);
  return Read(session, table, ColumnsOf(*table, request), request.where);
}

Result Scan(Session& session, const ScanRequest& request) {
  return RunStatement(session, [&] { return StartScan(session, request); });
}

std::vector<ScanTask> SplitScan(Session& session, const ScanRequest& request, std::int64_t task_size) {
  // Opening a file has a cost, so each file counts as at least `least_size`. No file is expected to have more
  // row groups than kMostShares.
  const std::int64_t least_size = task_size / 128;
  constexpr std::int64_t kMostShares = 1024;
  constexpr std::int64_t kLeastShare = 1 << 20;
  const std::shared_ptr<const Table> table = session.OpenForQuery(request.source);
  RefuseEnginesOwnSource(table->definition());
  PackedTask task{table->definition(),        request.source.name.table,
                  request.source.version,     ShapeOf(table->definition().schema),
                  ColumnsOf(*table, request), request.where};
  const std::shared_ptr<const ScanPlan> plan = PlanOf(session, table, request.where);
  // A task carries its own list of files, so it may guess the table's current version.
  task.version.emplace(request.source.version.value_or(TableVersion())).guess = true;

  std::vector<ScanTask> tasks;
  for (std::size_t begin = 0, end = 0; plan && begin < plan->file_count(); begin = end) {
    ScanTask whole;
    for (std::int64_t cost = 0; end < plan->file_count(); ++end) {
      cost += std::max(plan->file(end).size, least_size);
      if (end > begin && !plan->follows(end) && cost > task_size) break;
      whole.files.push_back(plan->file(end).path);
      whole.size += plan->file(end).size;
    }
    std::optional<std::string> files = plan->Save(begin, end);
    if (!files) {
      Fail(ErrorCode::kUnsupported, "{} has no files to split into tasks. Read it at once.",
           table->definition().name.ToString());
    }
    task.files = std::move(*files);

    // A large file that is alone in its task is split among several tasks.
    task.shares = whole.files.size() > 1 ? 1
                                         : std::clamp<std::int64_t>(
                                               whole.size / std::max(task_size, kLeastShare), 1, kMostShares);
    whole.size /= static_cast<std::int64_t>(task.shares);
    for (task.share = 0; task.share < task.shares; ++task.share)
      tasks.emplace_back(whole).packed = Pack(task);
  }
  return tasks;
}

Result ReadTask(Session& session, std::string_view packed) {
  const auto task = Unpack<PackedTask>(packed);
  std::shared_ptr<const Table> table = session.OpenForQuery(
      task.table, {.name = {task.table.name.FullDatabase(), task.name}, .version = task.version});
  if (ShapeOf(table->definition().schema) != task.shape) {
    Fail(ErrorCode::kStaleRead, "The columns of {} have changed since the scan was planned. Start it again.",
         task.table.name.ToString());
  }
  return Read(session, std::make_shared<TaskTable>(std::move(table), task), task.columns, task.where);
}

}  // namespace lochan

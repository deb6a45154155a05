#include "table/write/write_steps.h"

#include <arrow/record_batch.h>

#include <arrow/array.h>
#include <arrow/util/byte_size.h>
#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "schema/constraints.h"
#include "table/job/job.h"
#include "table/write/row_checks.h"

namespace lochan {

namespace {

// Refuses blank text in a partition key, since both Paimon and Hive would file it under the null partition.
void RefuseBlankKeys(const WritableTable& table, const arrow::RecordBatch& rows, std::int64_t first_row) {
  for (const int column : table.key_columns()) {
    const Field& key = table.schema().fields[column];
    if (!key.type.is_text()) continue;
    const auto values = std::static_pointer_cast<arrow::StringArray>(rows.column(column));
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      if (values->IsNull(row) || !std::ranges::all_of(values->GetView(row), IsSpace)) continue;
      Fail(ErrorCode::kInvalidArgument,
           "The partition key '{0}' is blank in row {1}, which a directory's name cannot tell from null. "
           "Give it a value; or, for the null partition, select nullif(trim({0}), '').",
           key.name, first_row + row);
    }
  }
}

// Checks rows against the table's CHECK constraints. Each check is a query, so it takes many rows at once.
class ConstraintBuffer {
 public:
  explicit ConstraintBuffer(const WritableTable& table) : table_(table) {}

  void Add(const std::shared_ptr<arrow::RecordBatch>& rows) {
    constexpr std::int64_t kMostBytes = 8 << 20;
    waiting_.push_back(rows);
    bytes_ += arrow::util::TotalBufferSize(*rows);
    if (bytes_ >= kMostBytes) Check();
  }

  void Check() {
    if (!waiting_.empty())
      table_.services().check_constraints(table_.definition(), std::exchange(waiting_, {}));
    bytes_ = 0;
  }

 private:
  const WritableTable& table_;
  arrow::RecordBatchVector waiting_;
  std::int64_t bytes_ = 0;
};

}  // namespace

void CheckWritersCanBeKeptApart(Storage& storage, const std::string& directory) {
  if (storage.HonoursCreateOnly(directory)) return;
  Fail(ErrorCode::kUnsupported,
       "The store of {} ignores create-only writes, so two writers could overwrite each other's commits. Use "
       "a SQL catalog or `lochan serve`, which can keep them apart; or, on OSS, a bucket without versioning.",
       directory);
}

void CheckIsSameWrite(const WritableTable& table, const std::string& landed) {
  const std::string own = landed.empty() ? "" : table.Fingerprint();
  if (own.empty() || own == landed) return;
  const std::string& id = table.commit_id();
  Fail(ErrorCode::kAlreadyExists,
       "Another write to {} has landed under the commit id {}: its statement or its rows were not these. "
       "Give each run its own id, and a retry the same statements and rows.",
       table.name(), Excerpt(id.substr(0, id.rfind('#'))));
}

bool HasDied(const WritableTable& table, const std::string& job) {
  return JobLiveness(table, nullptr).Check(job).dead && table.storage()->Stat(HeartbeatPath(table, job));
}

void FailAsRepeat(const WritableTable& table) {
  Fail(ErrorCode::kAlreadyExists,
       "An interrupted run of this statement has landed in {}, with rows that may differ from this run's. To "
       "append these too, run it once more. With --commit-id, a retry always lands once.",
       table.name());
}

void CheckCoverage(const WritableTable& table, const WriteMode& mode, const PartitionSet& replaced,
                   const PartitionSet& written) {
  std::vector<std::string> cleared;
  for (const Partition& partition : replaced) {
    if (mode.must_cover && !partition.empty() && !written.contains(partition))
      cleared.push_back(table.Describe(partition));
  }
  RefuseToClear(cleared);
}

void RefuseToClear(const std::vector<std::string>& cleared) {
  if (cleared.empty()) return;
  Fail(ErrorCode::kInvalidArgument,
       "The overwrite would clear {} that get no rows: {}. Set the option partitionOverwriteMode to "
       "'dynamic' to keep them, or to 'static' to clear them.",
       Counted(std::ssize(cleared), "partition"), JoinSome(cleared));
}

std::optional<Partition> StaticPartition(const WritableTable& table, const WriteMode& mode) {
  Partition partition;
  for (const std::optional<Value>& value : mode.values) {
    if (value) partition.push_back(*value);
  }
  const bool is_static =
      mode.kind == WriteMode::Kind::kOverwrite && partition.size() == table.names().depth();
  return is_static ? std::optional(partition) : std::nullopt;
}

void ForEachCheckedBatch(const WritableTable& table, WriteMode::Kind kind, RowSource& rows,
                         const std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>& take) {
  std::int64_t count = 0;
  const bool has_constraints = kind != WriteMode::Kind::kDelete && !ConstraintsOf(table.schema()).empty();
  ConstraintBuffer constraints(table);
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) {
    table.context().ThrowIfCancelled();
    CheckRows(*batch, table.schema().fields, count + 1);
    if (kind != WriteMode::Kind::kDelete && !table.may_have_blank_keys())
      RefuseBlankKeys(table, *batch, count + 1);
    if (has_constraints) constraints.Add(batch);
    take(batch);
    count += batch->num_rows();
    table.context().Progress("writing rows", count, 0);
  }
  constraints.Check();
}

std::vector<PartitionChange> InOrder(const WritableTable& table,
                                     const std::map<Partition, PartitionChange, PartitionLess>& changes) {
  std::vector<PartitionChange> result;
  for (const auto& [values, change] : changes) {
    result.push_back(change);
    result.back().partition = table.names().Display(values);
  }
  return result;
}

void Timed(std::vector<WriteSummary::Phase>& phases, std::string name, const std::function<void()>& step) {
  const Stopwatch stopwatch;
  const double cpu_before = CpuSeconds();
  step();
  auto phase = std::ranges::find(phases, name, &WriteSummary::Phase::name);
  if (phase == phases.end()) phase = phases.emplace(phases.end(), std::move(name));
  phase->seconds += stopwatch.seconds();
  phase->cpu_seconds += CpuSeconds() - cpu_before;
}

Error NotPublished(const WritableTable& table, const Error& cause) {
  if (std::string_view(cause.what()).contains("\nNothing was written to ")) return cause;
  return Reworded(cause, cause.code(), Format("{}\nNothing was written to {}.", cause.what(), table.name()));
}

}  // namespace lochan

#include "table/writable_table.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/memory_shares.h"
#include "base/text.h"
#include "table/row_checks.h"

namespace lochan {

WritableTable::WritableTable(TableDefinition definition, TableServices services)
    : definition_(std::move(definition)),
      options_(schema().options.OverriddenBy(services.session)),
      names_(schema()),
      services_(std::move(services)),
      key_columns_(schema().PartitionColumns()) {}

LockTarget WritableTable::TargetOfLock(const std::string& user, const std::string& branch) const {
  return {definition_.name.database,
          definition_.name.table,
          branch,
          definition_.id,
          user,
          {options_.values().begin(), options_.values().end()},
          context().listener};
}

void CheckWritersCanBeKeptApart(Storage& storage, const std::string& table, const Lock& lock) {
  if (storage.HonoursCreateOnly(table) || !lock.is_empty()) return;
  Fail(ErrorCode::kUnsupported,
       "The store of {} ignores create-only writes, so two writers could overwrite each other's commits. Use "
       "a "
       "SQL catalog with -o lock.enabled=true.",
       table);
}

std::int64_t WritableTable::WriteMemory() const {
  const std::int64_t memory = options_.Number(option::kWriteBufferSize);
  if (!options_.Has(option::kMemoryLimit)) return memory;
  return std::min(memory, MemoryShares(options_.Number(option::kMemoryLimit)).write);
}

bool WritableTable::WritesKeepMarkers() const {
  // A session can turn them on but not off, since consumers trust the table's option.
  if (!options_.Flag(option::kEndInputToDone) && !schema().options.Flag(option::kEndInputToDone))
    return false;
  CheckMarkDoneAction(options_);
  return true;
}

void CheckMarkDoneAction(const Options& options) {
  const std::string actions = options.Text(option::kMarkDoneAction);
  for (const std::string_view action : Split(actions, ',')) {
    if (!EqualsIgnoreCase(Trim(action), "success-file")) {
      Fail(ErrorCode::kUnsupported,
           "lochan cannot mark a partition done with {}. Set '{}' to 'success-file'.", Excerpt(Trim(action)),
           option::kMarkDoneAction.key);
    }
  }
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

void ForEachCheckedBatch(const WritableTable& table, RowSource& rows,
                         const std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>& take) {
  std::int64_t count = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) {
    table.context().ThrowIfCancelled();
    CheckRows(*batch, table.schema().fields, count + 1);
    take(batch);
    count += batch->num_rows();
    table.context().Progress("writing rows", count, 0);
  }
}

std::vector<PartitionChange> InOrder(const WritableTable& table,
                                     const std::map<Partition, PartitionChange, PartitionLess>& changes) {
  std::vector<PartitionChange> result;
  for (const auto& [values, change] : changes)
    result.emplace_back(change).partition = table.names().Display(values);
  return result;
}

void Timed(std::vector<WriteSummary::Phase>& phases, std::string name, const std::function<void()>& step) {
  const Stopwatch stopwatch;
  step();
  const auto found = std::ranges::find(phases, name, &WriteSummary::Phase::name);
  (found != phases.end() ? *found : phases.emplace_back(std::move(name))).seconds += stopwatch.seconds();
}

Error NotPublished(const WritableTable& table, const Error& cause) {
  return Reworded(cause, cause.code(),
                  std::format("{}\nNothing was written to {}.", cause.what(), table.name()));
}

}  // namespace lochan

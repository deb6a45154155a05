#include "table/writable_table.h"

#include <arrow/record_batch.h>

#include "base/errors.h"
#include "base/memory_shares.h"
#include "base/text.h"
#include "table/row_checks.h"

namespace lochan {

WritableTable::WritableTable(TableDefinition definition, const Options& session,
                             std::shared_ptr<Storage> storage, const Context& context)
    : definition_(std::move(definition)),
      options_(schema().options.OverriddenBy(session)),
      names_(schema()),
      storage_(std::move(storage)),
      context_(context),
      key_columns_(schema().PartitionColumns()) {}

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

Error NotPublished(const WritableTable& table, const Error& cause) {
  return cause.Reworded(cause.code(),
                        std::format("{}\nNothing was written to {}.", cause.what(), table.name()));
}

}  // namespace lochan

#include "base/errors.h"
#include "base/text.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {

Result Execute(Session& session, const statement::Delete& remove) {
  if (!remove.rows) return Execute(session, statement::Truncate{remove.table});
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(remove.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  if (table->schema().primary_keys.empty()) {
    Fail(ErrorCode::kUnsupported,
         "DELETE ... WHERE needs a primary key, and {} has none. TRUNCATE TABLE ... PARTITION empties whole "
         "partitions.",
         table->name());
  }
  const std::unique_ptr<RunningQuery> query = session.Query(*remove.rows);
  const std::unique_ptr<RowSource> rows = query->RowsAs(table->schema().fields);
  const WriteMode mode{WriteMode::Kind::kDelete};
  if (!session.dry_run()) return {.write = table->Write(mode, rows.get())};
  std::int64_t count = 0;
  for (const PartitionChange& change : table->Preview(mode, rows.get())) count += change.rows_added;
  return DryRunResult(Format("delete {} from {}", Counted(count, "row"), table->name()));
}

}  // namespace lochan

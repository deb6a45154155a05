#include "sql/statements/execute.h"
#include "table/partition_spec.h"
#include "table/results.h"
#include "table/write/marker_rule.h"

namespace lochan {

Result Execute(Session& session, const statement::Truncate& truncate) {
  session.RefuseHiddenByView(truncate.table);
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(truncate.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  const BoundSpec spec(*table, truncate.partition);
  spec.RequireValues();
  WritesKeepMarkers(*table);  // It refuses a way of marking that lochan lacks.
  if (!truncate.partition.empty() && spec.is_whole() && table->Partitions({spec.values}).empty()) {
    FailNoSuchPartition(*table, spec.Whole(*table));
  }
  const WriteMode mode{WriteMode::Kind::kTruncate, spec.values};
  if (session.dry_run()) return PreviewResult(table->name(), table->Preview(mode, nullptr));
  return {.write = table->Write(mode, nullptr)};
}

}  // namespace lochan

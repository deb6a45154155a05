#include "sql/change/deletion.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {

Result Execute(Session& session, const statement::Delete& remove) {
  if (!remove.condition) return Execute(session, statement::Truncate{remove.target.table});
  session.RefuseHiddenByView(remove.target.table);
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(remove.target.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  // With NOT IN, a stream that has no rows would delete them all.
  session.RefuseSpentInputs();
  session.SpoolInputs();
  RowChange change(table);
  const std::unique_ptr<ChangeQuery> query =
      QueryForDeletion(session, change, remove.target.alias, *remove.condition);
  return change.Apply(query->actions(), query->Start());
}

}  // namespace lochan

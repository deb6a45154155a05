#include "base/format.h"
#include "sql/change/change_query.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {

Result Execute(Session& session, const statement::Update& update) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(update.target.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  session.RefuseSpentInputs();
  session.SpoolInputs();
  RowChange change(table);
  ChangeQuery query(session, change, update.target.alias);

  query.NoteCondition(update.condition);
  SqlBuilder from("FROM " + query.Target());
  std::string conflict;
  if (update.from) {
    from << ", " << *update.from;
    conflict = Format("CASE WHEN count(*) OVER (PARTITION BY {}) > 1 THEN {} END", query.Identity(),
                      query.NameOfRow(update.condition));
  }
  if (update.condition) from << " WHERE " << Bracketed(*update.condition);
  query.Add(update.action, std::move(from), "", conflict);
  return change.Apply(query.actions(), query.Start());
}

}  // namespace lochan

#include "base/format.h"
#include "sql/change/change_by_join.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {
namespace {

// `source` is what follows FROM, or empty.
void AddUpdate(const statement::Update& update, ChangeQuery& query, const SqlBuilder& source) {
  SqlBuilder from("FROM " + query.Target());
  std::string conflict;
  if (!source.empty()) {
    from << ", " << source;
    conflict = Format("CASE WHEN count(*) OVER (PARTITION BY {}) > 1 THEN {} END", query.Identity(),
                      query.NameOfRow(update.condition));
  }
  if (update.condition) from << " WHERE " << Bracketed(*update.condition);
  query.Add(update.action, std::move(from), "", conflict);
}

}  // namespace

Result Execute(Session& session, const statement::Update& update) {
  session.RefuseHiddenByView(update.target.table);
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(update.target.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  session.RefuseSpentInputs();
  session.SpoolInputs();
  if (update.from_alias && update.condition) {
    const auto build = [&](ChangeQuery& query, const SqlBuilder& source, const SourceKeys& /*keys*/) {
      AddUpdate(update, query, source);
    };
    return ChangeByJoin(session, table,
                        {.join = {update.target.alias, *update.from, *update.from_alias, *update.condition},
                         .conditions = {*update.condition},
                         .build = build});
  }
  RowChange change(table);
  ChangeQuery query(session, change, update.target.alias);
  query.NoteCondition(update.condition);
  AddUpdate(update, query, update.from ? SqlBuilder() << *update.from : SqlBuilder());
  return change.Apply(query.actions(), query.Start());
}

}  // namespace lochan

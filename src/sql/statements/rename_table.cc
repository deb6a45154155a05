#include "base/errors.h"
#include "catalog/paimon_layout.h"
#include "session/table_location.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {

// The files stay where they are: an object store cannot move them in one step, and consumers know their
// paths.
Result Execute(Session& session, const statement::RenameTable& rename) {
  const TableDefinition before = session.RequireTable(rename.table);
  const AttachedCatalog& home = session.CatalogOf(before.name);
  if (!rename.is_served && home.has_warehouse() && IsPlainPaimonTable(home.warehouse(), before))
    RefuseToReplace(before);
  TableDefinition after = before;
  after.name = session.Qualify(
      {rename.to.database.empty() ? before.name.FullDatabase() : rename.to.database, rename.to.table});
  if (after.name.catalog != before.name.catalog) {
    Fail(ErrorCode::kUnsupported,
         "Cannot rename {} to {}, which is in another catalog. Copy it with CREATE TABLE ... AS.",
         before.name.ToString(), after.name.ToString());
  }
  home.RequireDatabase(after.name.database);
  const auto fail_taken = [&] {
    Fail(ErrorCode::kAlreadyExists,
         "Cannot rename {}: the name {} is taken, or another job changed the table.", before.name.ToString(),
         after.name.ToString());
  };
  if (home.catalog().FindTable(after.name)) fail_taken();
  home.RefuseNameOfView(after.name);
  if (!session.dry_run()) {
    before.kind().AwaitCommit(home.host(), before);
    ReserveLocation(home, before);
  }
  if (!home.catalog().ReplaceTable(before, after)) fail_taken();

  if (session.dry_run())
    return DryRunResult(Format("rename {} to {}", before.name.ToString(), after.name.ToString()));
  after.kind().AwaitCommit(home.host(), after);
  return {.note = Format("The files of {} stay in {}.", after.name.ToString(), after.location)};
}

}  // namespace lochan

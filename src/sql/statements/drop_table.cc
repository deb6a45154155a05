#include "sql/statements/drop_table.h"

#include "base/errors.h"
#include "base/text.h"
#include "session/table_location.h"
#include "sql/statements/execute.h"
#include "table/lifecycle/directory_claim.h"
#include "table/results.h"

namespace lochan {
namespace {

// Settles an unfinished creation or an open commit before an external table is dropped. If the files cannot
// be reached it only warns, so that the table can still be dropped.
void SettleBeforeDrop(Session& session, const TableDefinition& table) {
  try {
    table.kind().TidyAfterCreation(session.HostOf(table), table);
    table.kind().AwaitCommit(session.HostOf(table), table);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kLockUnavailable) throw;
    session.context().Warn(Format("{} The table is dropped without a look at its files.", error.what()));
  }
}

// The table is dropped, so a failure is only a warning.
void DeleteHistoryOfDropped(Session& session, const TableDefinition& table) {
  if (session.HostOf(table).catalog.traits().keeps_files) return;
  try {
    table.kind().DeleteHistory(session.HostOf(table), table);
  } catch (const Error& error) {
    session.context().Warn(
        Format("{} What its history kept stays in {}/_lochan.", error.what(), table.location));
  }
}

}  // namespace

bool OwnsFiles(const Session& session, const TableDefinition& table) {
  return !table.external && !session.HostOf(table).catalog.traits().keeps_files;
}

// The catalog's entry is removed before the files, so that no query sees a partly deleted table.
bool DropTable(Session& session, const TableDefinition& found, std::string& note) {
  TableDefinition table = found;
  Catalog& catalog = session.CatalogOf(table.name).catalog();
  table.external = table.external || table.kind().KeepsFilesWhenDropped(session.HostOf(table), table);
  const std::string name = table.name.ToString();
  if (session.dry_run()) {
    note = DryRunResult(Format("drop {} and {} the files in {}", name, table.external ? "keep" : "delete",
                               table.location))
               .note;
    return catalog.DropTable(table);
  }
  if (table.external) {
    SettleBeforeDrop(session, table);
    note = Format("The files in {} are kept.", table.location);
  }
  if (!OwnsFiles(session, table)) {
    if (!catalog.DropTable(table)) return false;
    DeleteHistoryOfDropped(session, table);
    return true;
  }

  DirectoryClaim claim(session.HostOf(table), table, DirectoryClaim::Purpose::kDrop);
  claim.RefuseWriters();
  claim.EnsureHeld();
  claim.Hold();
  if (!catalog.DropTable(table)) {
    claim.Release();
    return false;
  }
  DeleteHistoryOfDropped(session, table);
  try {
    if (const std::vector<std::string> kept = claim.DeleteFiles(); !kept.empty())
      note = Format("Kept {} that lochan does not know for the table's: {}.",
                    Counted(std::ssize(kept), "file"), JoinSome(kept, 3));
  } catch (const Error& error) {
    throw Reworded(
        error, error.code(),
        Format(
            "{}\n{} is dropped, but some of its files are left. Run DROP TABLE again, or `lochan recover`.",
            error.what(), name));
  }
  return true;
}

Result Execute(Session& session, const statement::DropTable& drop) {
  session.RefuseHiddenByView(drop.table);
  const TableName name = session.Qualify(drop.table);
  const AttachedCatalog& home = session.CatalogOf(name);
  std::optional<TableDefinition> table = home.catalog().FindTable(name);
  if (!table && ClearRemainsOf(home, name))
    return {.note = Format("Cleared what was left of {}.", name.ToString())};
  if (!table && drop.if_exists) return {};
  if (!table) table = session.RequireTable(drop.table, Session::Unfinished::kAccept);
  if (OwnsFiles(session, *table)) CheckSoleUser(home.catalog().AllTables(), *table);
  Result result;
  if (DropTable(session, *table, result.note)) return result;
  if (drop.if_exists) return {};
  Fail(ErrorCode::kNotFound, "Another job has just dropped or renamed {}. Add IF EXISTS to accept that.",
       name.ToString());
}

}  // namespace lochan

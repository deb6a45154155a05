#include "base/errors.h"
#include "base/option_list.h"
#include "sql/execute.h"
#include "sql/results.h"
#include "sql/table_location.h"
#include "storage/bulk.h"
#include "table/sweep.h"

namespace lochan {

// The files go first, so that a drop that fails half way can be run again.
Result Execute(Session& session, const statement::DropTable& drop) {
  if (drop.if_exists && !session.catalog().FindTable(session.Qualify(drop.table))) return {};
  const TableDefinition table = session.RequireTable(drop.table);
  const bool deletes = !table.external && !session.catalog().keeps_files();
  if (deletes) CheckSoleUser(session, table);
  if (deletes && !session.dry_run()) {
    // Without its schema, so that a table can be dropped whatever is wrong with that.
    ClearOfJobs(*session.OpenDirectory({table.name, table.id, table.location}));
    try {
      DeleteTrees(*session.storage(), {table.location}, session.context(),
                  session.settings().Number(option::kCleanupThreads));
    } catch (const Error& error) {
      throw Reworded(
          error, error.code(),
          std::format("{}\n{} still exists, but some of its files may be gone. Run DROP TABLE again.",
                      error.what(), table.name.ToString()));
    }
  }
  session.catalog().DropTable(table);
  if (session.dry_run()) {
    return DryRunResult(std::format("drop {} and {} the files in {}", table.name.ToString(),
                                    table.external ? "keep" : "delete", table.location));
  }
  return {.note = table.external ? std::format("The files in {} are kept.", table.location) : ""};
}

}  // namespace lochan

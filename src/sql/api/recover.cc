#include "sql/api/recover.h"

#include "base/errors.h"
#include "base/text.h"
#include "session/table_location.h"
#include "sql/parser/parse_clauses.h"
#include "table/abilities.h"
#include "table/lifecycle/directory_claim.h"

namespace lochan {
namespace {

void RecoverOne(Session& session, const WritableTable& table, const RecoverOptions& options,
                const std::function<void(const RecoveryStep&)>& on_step) {
  const Recovery request{session.dry_run(), options.abandon, options.older_than,
                         [&](std::string_view action, const std::string& what) {
                           on_step({table.name(), std::string(action), what});
                         }};
  if (options.older_than) {
    const TableName& name = table.definition().name;
    if (const auto holder =
            table.services().catalog.locks->Break({name.database, name.table}, *options.older_than))
      request.report("unlock", Format("the table, which {} held", holder->description));
  }
  table.definition().kind().TidyAfterCreation(session.HostOf(table.definition()), table.definition());
  if (const Recoverable* ability = table.recoverable()) ability->Recover(request);
}

}  // namespace

void Recover(Session& session, std::string_view table, const RecoverOptions& options,
             const std::function<void(const RecoveryStep&)>& on_step) {
  const auto report_remains = [&](const std::string& name, const std::string& place) {
    on_step({name, "sweep", Format("what an unfinished creation or drop left {}", place)});
  };
  if (!table.empty()) {
    const TableReference reference = ParseTableName(table);
    if (!reference.table.contains('$')) {
      const TableName name = session.Qualify(reference);
      const AttachedCatalog& home = session.CatalogOf(name);
      if (!home.catalog().FindTable(name) && ClearRemainsOf(home, name))
        return report_remains(name.ToString(), "of it");
    }
    return RecoverOne(session, *session.OpenWritable(reference), options, on_step);
  }
  if (options.abandon)
    Fail(ErrorCode::kInvalidArgument, "Abandoning a commit can lose rows, so name its table.");

  std::vector<Error> failures;
  std::vector<std::string> names;
  const AttachedCatalog& home = session.default_catalog();
  const std::vector<TableDefinition> tables = home.catalog().AllTables();
  bool found_remains = false;
  for (const std::string& database : home.catalog().ListDatabases()) {
    for (const std::string& directory : ClearRemainsIn(home, home.RequireDatabase(database))) {
      report_remains(Format("{}.{}", database, FileNameOf(directory)), "in " + directory);
      found_remains = true;
    }
  }
  if (tables.empty() && !found_remains)
    session.context().Warn("The catalog has no tables. Check --warehouse and --catalog.");

  // A failure in one table does not stop the recovery of the others.
  for (const TableDefinition& each : tables) {
    try {
      if (!IsReadOnly(each))
        RecoverOne(session, *session.OpenWritable(ReferenceTo(each.name)), options, on_step);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      failures.push_back(error);
      names.push_back(each.name.ToString());
    }
  }
  if (failures.empty()) return;
  Error all(failures[0].code(), Format("Could not recover {}.", JoinSome(names)));
  for (const Error& failure : failures) all.Attach(failure);
  throw Error(all);
}

}  // namespace lochan

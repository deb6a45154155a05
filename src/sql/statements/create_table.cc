#include "base/errors.h"
#include "base/random.h"
#include "schema/constraints.h"
#include "session/table_location.h"
#include "sql/load.h"
#include "sql/statements/constraints.h"
#include "sql/statements/drop_table.h"
#include "sql/statements/execute.h"
#include "sql/statements/replace_table.h"
#include "table/kinds.h"
#include "table/lifecycle/creation.h"
#include "table/lifecycle/new_schema.h"
#include "table/results.h"

#include <arrow/type.h>
#include <algorithm>

namespace lochan {
namespace {

QueryRows StartQuery(Session& session, const statement::CreateTable& create) {
  const std::shared_ptr<RunningQuery> query = StartLoad(session, *create.query).query;
  if (!create.columns.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "CREATE TABLE ... AS takes its columns from the query. Leave out the column list, and name "
         "partition keys without types.");
  }
  QueryRows rows{.read = [query](std::vector<Field> fields) { return query->RowsAs(std::move(fields)); }};
  for (const auto& field : query->schema()->fields())
    rows.columns.push_back({field->name(), FromArrow(*field->type())});
  return rows;
}

bool IsUnfinished(const TableDefinition& table) {
  return table.schema.options.Has(option::kUnfinishedCreation);
}

bool HasAbortedCreation(Session& session, const TableDefinition& table) {
  return !session.dry_run() && table.kind().HasAbortedCreation(session.HostOf(table), table);
}

// Looks the table up, after finishing or clearing what an earlier attempt to create it has left.
std::optional<TableDefinition> FindWholeTable(Session& session, const TableName& name) {
  Catalog& catalog = session.CatalogOf(name).catalog();
  std::optional<TableDefinition> found = catalog.FindTable(name);
  if (found && IsUnfinished(*found) && !session.dry_run()) {
    SettleCreation(session.HostOf(*found), *found);
    found = catalog.FindTable(name);
  }
  if (found && HasAbortedCreation(session, *found)) {
    catalog.DropTable(*found);
    found = catalog.FindTable(name);
  }
  return found;
}

Result HandleExistingTable(Session& session, const statement::CreateTable& create,
                           const TableDefinition& found) {
  if (create.or_replace) return ReplaceTable(session, create, found);
  // An earlier attempt may have died in the commit that created the table.
  if (create.query && !IsReadOnly(found)) {
    session.commit_ids().StartCreating(found.location);
    const std::shared_ptr<const WritableTable> table = session.OpenWritable(found);
    if (!session.dry_run()) table->AwaitCommit();
    if (table->HasLanded()) return LandedBefore(table->name());
  }
  if (create.if_not_exists) return {};
  Fail(ErrorCode::kAlreadyExists,
       "Table {} exists already. Drop it first, or add IF NOT EXISTS or OR REPLACE.", found.name.ToString());
}

// A new table's constraints come among its properties, as SHOW CREATE TABLE gives them. The rows that it
// adopts must meet them.
void CheckConstraintsOfNewTable(Session& session, const TableName& name) {
  const TableDefinition table = session.RequireTable(ReferenceTo(name));
  try {
    CheckStoredRows(session, table);
  } catch (const Error&) {
    std::string ignored;
    DropTable(session, table, ignored);
    throw;
  }
}

// A creation without rows makes no commit. Without a receipt, a rerun would replace the table, and then skip
// the writes that had filled it.
void LeaveReceiptOfCreation(Session& session, const TableName& name) {
  const TableDefinition created = session.RequireTable(ReferenceTo(name));
  session.commit_ids().StartCreating(created.location);
  if (!session.commit_ids().IdFor(created.location).empty() && !IsReadOnly(created))
    session.OpenWritable(created)->LeaveReceipt();
}

// What follows USING, which a catalog that has only one kind of table supplies.
std::string FormatIn(const Catalog& catalog, const statement::CreateTable& create) {
  const std::string_view only = catalog.traits().only_kind;
  if (only.empty() || create.format == only) return create.format;
  if (create.format.empty()) return std::string(only);
  Fail(ErrorCode::kUnsupported, "This catalog holds only {}. Write USING {}, or leave USING out.",
       FindKind(only)->traits().tables, only);
}

}  // namespace

Result Execute(Session& session, const statement::CreateTable& create) {
  const TableName name = session.Qualify(create.table);
  const AttachedCatalog& home = session.CatalogOf(name);
  Catalog& catalog = home.catalog();
  NewTable request{.definition = {name, RandomUuid()},
                   .columns = create.columns,
                   .partition_keys = create.partition_keys,
                   .primary_keys = create.primary_keys,
                   .format = FormatIn(catalog, create),
                   .comment = create.comment,
                   .properties = create.properties,
                   .partition_terms = create.partition_terms};
  if (create.query) request.start_query = [&] { return StartQuery(session, create); };
  TableDefinition& table = request.definition;
  // A replacement keeps the table's kind, which then checks the properties.
  const bool replaces = create.or_replace && catalog.FindTable(table.name);
  const Options options = OptionsOf(replaces ? NewTable{.format = create.format} : request);
  table.name.database = home.RequireDatabase(table.name.database).name;
  std::optional<TableDefinition> found = FindWholeTable(session, table.name);
  if (found) {
    for (const auto& [key, value] : create.properties) CheckDirectoryProperty(home, *found, key, value);
    return HandleExistingTable(session, create, *found);
  }
  home.RefuseNameOfView(name);
  if (replaces)
    return Execute(session, create);  // What had the name was an unfinished table, and is gone now.

  if (!std::ranges::all_of(create.partition_terms, &KeyTerm::is_plain_column))
    RequireEvolution(KindOf(options), "partition transforms", "Compute a column and partition by it.");
  try {
    table.external = create.location.has_value();
    table.location =
        create.location ? CheckedLocation(home, *create.location) : ChooseLocation(home, table.name);
    for (const auto& [key, value] : create.properties) CheckDirectoryProperty(home, table, key, value);
    if (create.query) session.commit_ids().StartCreating(table.location);
    Result result = KindOf(options).Create(home.host(), request, options);
    if (!create.query && !session.dry_run() && !ConstraintsOf({.options = options}).empty())
      CheckConstraintsOfNewTable(session, table.name);
    if (create.or_replace && !session.dry_run() && (!result.write || result.write->files == 0))
      LeaveReceiptOfCreation(session, table.name);
    return result;
  } catch (const Error& error) {
    // Another job may have created the table first, in which case its files caused the failure.
    if (error.code() == ErrorCode::kAlreadyExists) found = catalog.FindTable(table.name);
    if (!found) throw;
    // The query has been read, so a replacement must run it again.
    if (create.or_replace || IsUnfinished(*found) || HasAbortedCreation(session, *found))
      session.OpenWritable(*found)->FailOutdated("began to create");
    return HandleExistingTable(session, create, *found);
  }
}

}  // namespace lochan

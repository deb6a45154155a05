#include "sql/statements/constraints.h"

#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "schema/constraints.h"
#include "sql/statements/execute.h"

namespace lochan {
namespace {

// The table as it is now, and not as this statement first saw it.
std::shared_ptr<const WritableTable> OpenAfresh(const Session& session, const TableDefinition& table,
                                                const std::optional<std::string>& branch) {
  TableServices services = session.ServicesFor(table);
  services.pins = std::make_shared<Pins>();
  return OpenWritable(table, std::move(services), branch);
}

// The table's files, which tell whether a write has come between two looks at it.
std::vector<std::string> PathsOfFiles(const WritableTable& table) {
  const std::unique_ptr<ScanPlan> plan = table.Plan({});
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < plan->file_count(); ++i) paths.push_back(plan->file(i).path);
  return paths;
}

// Returns whether there was one.
bool RemoveConstraint(TableSchema& schema, const std::string& name) {
  Options::Map values = schema.options.values();
  const bool was_there = values.erase(Format("{}{}", kConstraintPrefix, name)) > 0;
  schema.options = Options(std::move(values));
  return was_there;
}

}  // namespace

void CheckStoredRows(Session& session, const TableDefinition& definition,
                     const std::optional<std::string>& branch) {
  const std::shared_ptr<const WritableTable> table = OpenAfresh(session, definition, branch);
  session.constraints().Check(table->definition(), table);
}

// A write may land between the check of the rows and the change of the definition. So the rows are checked
// again if the files have changed by the time that every writer knows the constraint.
Result Execute(Session& session, const statement::AddConstraint& add) {
  const auto [stored, branch] = session.RequireTarget(add.table);
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(stored, branch);
  const std::string condition(
      add.condition.script.substr(add.condition.begin, add.condition.end - add.condition.begin));
  const auto with_constraint = [&](TableSchema& schema) {
    if (ConstraintsOf(schema).contains(add.name))
      Fail(ErrorCode::kAlreadyExists,
           "{} has a constraint {} already. Drop it first, or choose another name.", table->name(), add.name);
    schema.options.Set(Format("{}{}", kConstraintPrefix, add.name), condition);
  };
  TableDefinition constrained = table->definition();
  with_constraint(constrained.schema);
  session.constraints().Validate(constrained);
  const std::vector<std::string> checked = PathsOfFiles(*table);
  const auto not_added = [&](const Error& error) {
    return Reworded(error, error.code(), Format("{}\nThe constraint was not added.", error.what()));
  };
  try {
    session.constraints().Check(constrained, table);
  } catch (const Error& error) {
    throw not_added(error);
  }

  Result result = stored.kind().Alter(session.HostOf(stored), stored, branch, with_constraint);
  if (session.dry_run()) return result;
  const TableDefinition altered = session.RequireTarget(add.table).table;
  try {
    OpenAfresh(session, altered, branch)->FenceWriters();
    if (PathsOfFiles(*OpenAfresh(session, altered, branch)) != checked)
      CheckStoredRows(session, altered, branch);
  } catch (const Error& error) {
    stored.kind().Alter(session.HostOf(altered), altered, branch,
                        [&](TableSchema& schema) { RemoveConstraint(schema, add.name); });
    throw not_added(error);
  }
  return result;
}

Result Execute(Session& session, const statement::DropConstraint& drop) {
  const auto [table, branch] = session.RequireTarget(drop.table);
  return table.kind().Alter(session.HostOf(table), table, branch, [&](TableSchema& schema) {
    if (RemoveConstraint(schema, drop.name) || drop.if_exists) return;
    const auto names = std::ranges::to<std::vector>(ConstraintsOf(schema) | std::views::keys);
    Fail(ErrorCode::kNotFound, "{} has no constraint {}.{} Add IF EXISTS to accept that.",
         table.name.ToString(), drop.name, Suggest(drop.name, names));
  });
}

}  // namespace lochan

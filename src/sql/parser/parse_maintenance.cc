#include "sql/parser/parse_maintenance.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "sql/parser/parse_changes.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/parse_evolution.h"

namespace lochan {
namespace {

using namespace statement;

AddPartitions ParseAddPartitions(SqlCursor& cursor, TableReference table) {
  AddPartitions add{std::move(table), cursor.Accept({"IF", "NOT", "EXISTS"})};
  do {
    if (!cursor.Accept("PARTITION")) cursor.Expected("PARTITION, COLUMN or CONSTRAINT");
    NewPartition& item = add.items.emplace_back(ParsePartitionSpec(cursor));
    if (cursor.Accept("LOCATION")) item.location = cursor.TakeString("a location in quotes");
  } while (cursor.Accept(",") || cursor.Peek().Is("PARTITION"));
  return add;
}

DropPartitions ParseDropPartitions(SqlCursor& cursor, TableReference table) {
  DropPartitions drop{std::move(table), cursor.Accept({"IF", "EXISTS"})};
  do {
    cursor.Expect("PARTITION");
    std::vector<PartitionComparison> terms = ParsePartitionComparisons(cursor);
    if (std::ranges::all_of(terms, [](const PartitionComparison& one) { return one.relation == "="; })) {
      drop.specs.push_back(
          std::ranges::to<PartitionSpec>(terms | std::views::transform(&PartitionComparison::term)));
    } else {
      drop.ranges.push_back(std::move(terms));
    }
  } while (cursor.Accept(",") || cursor.Peek().Is("PARTITION"));
  if (cursor.Peek().Is("PURGE"))
    Unsupported(cursor, "PURGE", "Leave it out, and erase the rows with VACUUM ... RETAIN 0 HOURS.");
  return drop;
}

AddConstraint ParseAddConstraint(SqlCursor& cursor, TableReference table) {
  if (cursor.Peek().Is("CHECK") && cursor.PeekSecond().Is("(")) cursor.Expected("a name for the constraint");
  AddConstraint add{std::move(table), Lower(cursor.TakeName("a name for the constraint"))};
  if (!cursor.Accept({"CHECK", "("}))
    Unsupported(cursor, "this kind of constraint", "It has CHECK (condition).");
  add.condition = ParseExpression(cursor, "a condition", {","});
  cursor.Expect(")");
  return add;
}

// Each procedure, with its parameters in order.
const std::map<std::string, std::vector<std::string>> kProcedures = {
    {"mark_partition_done", {"table", "partitions"}},
    {"compact", {"table", "partitions"}},
    {"compact_manifest", {"table"}},
    {"rollback", {"table", "version", "snapshot", "tag"}},
    {"create_tag", {"table", "tag", "snapshot", "time_retained"}},
    {"expire_tags", {"table"}},
    {"expire_partitions", {"table"}},
    {"remove_orphan_files", {"table", "older_than"}},
    {"delete_tag", {"table", "tag"}},
    {"create_branch", {"table", "branch", "snapshot", "tag"}},
    {"delete_branch", {"table", "branch"}},
    {"fast_forward", {"table", "branch", "to", "force"}},
    {"rewrite_manifests", {"table"}},
    {"add_files", {"table", "source_table", "path", "format"}},
    {"register_table", {"table", "metadata_file"}},
    {"migrate", {"table", "format", "format_version"}},
    {"expire_snapshots", {"table", "retain_max", "retain_min", "older_than", "max_deletes"}}};

void ParseArgument(SqlCursor& cursor, const std::vector<std::string>& parameters, Call& call) {
  const Token start = cursor.Peek();
  std::string name = call.arguments.size() < parameters.size() ? parameters[call.arguments.size()] : "";
  if (cursor.PeekSecond().Is("=")) {
    name = Lower(cursor.TakeName("an argument's name"));
    if (!cursor.Accept({"=", ">"})) cursor.Expected("=>");
  }
  if (!std::ranges::contains(parameters, name) || call.arguments.contains(name))
    cursor.FailAt(start, Format("the arguments are {}, each at most once", Join(parameters, ", ")));
  cursor.Accept("TIMESTAMP");
  call.arguments[name] =
      cursor.Peek().kind == Token::Kind::kNumber || cursor.Peek().Is("TRUE") || cursor.Peek().Is("FALSE")
          ? cursor.Take().Value()
          : cursor.TakeString("text in quotes, or a number");
}

UnsetProperties ParseUnset(SqlCursor& cursor, TableReference table) {
  UnsetProperties unset{std::move(table), cursor.Accept({"IF", "EXISTS"})};
  cursor.Expect("(");
  do {
    unset.keys.push_back(ParseOptionKey(cursor));
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return unset;
}

TableReference ParseTable(SqlCursor& cursor) {
  cursor.Expect("TABLE");
  return ParseTableReference(cursor);
}

}  // namespace

Statement ParseAlter(SqlCursor& cursor) {
  TableReference table = ParseTable(cursor);
  if (std::optional<Statement> change = ParseEvolution(cursor, table)) return std::move(*change);
  if (cursor.Accept({"ADD", "CONSTRAINT"})) return ParseAddConstraint(cursor, std::move(table));
  if (cursor.Accept({"DROP", "CONSTRAINT"}))
    return DropConstraint{std::move(table), cursor.Accept({"IF", "EXISTS"}),
                          Lower(cursor.TakeName("a constraint's name"))};
  if (cursor.Accept("ADD")) return ParseAddPartitions(cursor, std::move(table));
  if (cursor.Accept("DROP")) return ParseDropPartitions(cursor, std::move(table));
  if (cursor.Accept({"SET", "TBLPROPERTIES"}) || (cursor.PeekSecond().Is("(") && cursor.Accept("SET")))
    return SetProperties{std::move(table), ParseProperties(cursor)};
  if (cursor.Accept({"UNSET", "TBLPROPERTIES"}) || cursor.Accept("RESET"))
    return ParseUnset(cursor, std::move(table));
  if (cursor.Accept({"RENAME", "TO"})) return RenameTable{std::move(table), ParseTableReference(cursor)};
  if (cursor.Accept({"RECOVER", "PARTITIONS"})) return Repair{std::move(table)};
  cursor.Expected(
      "ADD or DROP PARTITION, COLUMN or CONSTRAINT; ALTER COLUMN, RENAME COLUMN, RENAME TO, SET "
      "TBLPROPERTIES, "
      "UNSET TBLPROPERTIES, WRITE ORDERED BY, or CREATE or DROP TAG or BRANCH");
}

Statement ParseAnalyze(SqlCursor& cursor) {
  Analyze analyze{ParseTable(cursor)};
  if (cursor.Accept("PARTITION")) analyze.partition = ParsePartitionSpec(cursor);
  const auto refuse_extras = [&] {
    if (cursor.Peek().Is("FOR"))
      Unsupported(cursor, "statistics FOR COLUMNS",
                  "COMPUTE STATISTICS alone measures rows, files and bytes.");
    if (cursor.Peek().Is("CACHE"))
      Unsupported(cursor, "CACHE METADATA", "Write COMPUTE STATISTICS without it.");
  };
  refuse_extras();
  if (!cursor.Accept({"COMPUTE", "STATISTICS"})) cursor.Expected("COMPUTE STATISTICS");
  refuse_extras();
  analyze.noscan = cursor.Accept("NOSCAN");
  refuse_extras();
  return analyze;
}

Statement ParseCall(SqlCursor& cursor) {
  if (!cursor.Accept({"sys", "."})) cursor.Accept({"system", "."});
  const SqlCursor start = cursor;
  Call call{Lower(cursor.TakeName("a procedure"))};
  if (!kProcedures.contains(call.procedure)) {
    std::vector<std::string> names;
    for (const auto& [name, parameters] : kProcedures) names.push_back("sys." + name);
    Unsupported(start, "the procedure " + call.procedure,
                Format("It has the statements OPTIMIZE, VACUUM and RESTORE, and {}.", Join(names, ", ")));
  }
  cursor.Expect("(");
  do {
    ParseArgument(cursor, kProcedures.at(call.procedure), call);
  } while (cursor.Accept(","));
  if (!call.arguments.contains("table")) cursor.Expected("the argument table");
  cursor.Expect(")");
  call.table = ParseTableName(call.arguments.at("table"));
  return call;
}

Statement ParseRepair(SqlCursor& cursor) {
  cursor.Accept("REPAIR");
  Repair repair{ParseTable(cursor)};
  if (cursor.AtEnd()) return repair;
  repair.add = !cursor.Peek().Is("DROP");
  repair.drop = !cursor.Peek().Is("ADD");
  if (!cursor.Accept("ADD") && !cursor.Accept("DROP") && !cursor.Accept("SYNC"))
    cursor.Expected("ADD, DROP or SYNC");
  cursor.Expect("PARTITIONS");
  return repair;
}

Statement ParseTruncate(SqlCursor& cursor) {
  cursor.Accept("TABLE");
  Truncate truncate{ParseTableReference(cursor)};
  if (cursor.Accept("PARTITION")) truncate.partition = ParsePartitionSpec(cursor);
  return truncate;
}

}  // namespace lochan

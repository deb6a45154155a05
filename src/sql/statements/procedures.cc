#include "sql/statements/procedures.h"

#include "base/errors.h"
#include "base/text.h"
#include "sql/statements/execute.h"
#include "sql/statements/import_procedures.h"
#include "table/abilities.h"
#include "table/kinds.h"
#include "table/partition_spec.h"
#include "table/results.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

Result MarkDone(const Session& session, const TableReference& name, const ProcedureCall& call) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(name);
  const std::vector<Partition> partitions =
      ParsePartitionList(*table, call.Argument("partitions").value_or(""));
  const std::string what =
      Format("{} of {} done", Counted(MarkDoneByHand(*table, partitions, session.dry_run()), "partition"),
             table->name());
  return session.dry_run() ? DryRunResult("mark " + what) : Result{.note = Format("Marked {}.", what)};
}

[[noreturn]] void RefuseProcedure(const WritableTable& table, const std::string& procedure) {
  std::vector<std::string> kinds;
  for (const TableKind* kind : AllKinds()) {
    if (kind->HasProcedure(procedure)) kinds.emplace_back(kind->traits().tables);
  }
  Fail(ErrorCode::kUnsupported,
       "sys.{} is for {}, and {} is not one. OPTIMIZE compacts any table, VACUUM expires its versions, and "
       "RESTORE rolls it back.",
       procedure, Join(kinds, " and "), table.name());
}

}  // namespace

std::int64_t MarkDoneByHand(const WritableTable& table, const std::vector<Partition>& partitions,
                            bool dry_run) {
  CheckMarkDoneAction(table.options());
  return DoneMarkersOf(table).MarkDone(partitions, dry_run);
}

Result Execute(Session& session, const statement::Call& call) {
  const ProcedureCall procedure{call.procedure, call.arguments};
  if (call.procedure == "mark_partition_done") return MarkDone(session, call.table, procedure);
  if (call.procedure == "register_table") return CallRegisterTable(session, call.table, procedure);
  if (call.procedure == "expire_partitions") return CallExpirePartitions(session, call.table);
  if (call.procedure == "migrate") return CallMigrate(session, call.table, procedure);
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(call.table);
  const TableKind& kind = table->definition().kind();
  if (!kind.HasProcedure(call.procedure)) RefuseProcedure(*table, call.procedure);
  return call.procedure == "add_files" ? CallAddFiles(session, call.table, procedure)
                                       : kind.Call(*table, procedure);
}

}  // namespace lochan

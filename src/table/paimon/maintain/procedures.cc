#include "table/paimon/maintain/procedures.h"

#include <ranges>
#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "schema/value_text.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/write/conflicts.h"
#include "table/partition_spec.h"
#include "table/results.h"

namespace lochan::paimon {
namespace {

Result ResultOf(const PaimonTable& table, const Committed& committed, std::string_view done) {
  if (!committed.snapshot)
    return {.note = Format("{} is as it would become, so nothing was committed.", table.name())};
  return {.note = Format("{} {}, as snapshot {}.", done, table.name(), committed.snapshot->id)};
}

Result CallCompact(const PaimonTable& table, const ProcedureCall& call) {
  std::vector<PartitionPattern> patterns;
  if (const std::optional<std::string> list = call.Argument("partitions")) {
    for (const Partition& values : ParsePartitionList(table, *list))
      patterns.emplace_back(values.begin(), values.end());
  } else {
    patterns.emplace_back();
  }
  if (table.services().dry_run) return DryRunResult("compact " + table.name());
  Committer committer(table);
  const Committed committed = Compact(table, committer.NoteCompactions(), patterns, Compaction::kFull);
  return ResultOf(table, committed, Format("Compacted {} of", Counted(committed.deleted_files, "file")));
}

Result CallCompactManifests(const PaimonTable& table, const ProcedureCall& /*call*/) {
  if (table.services().dry_run) return DryRunResult("merge the manifests of " + table.name());
  return ResultOf(table, Committer(table).NoteCompactions().CompactManifests(), "Merged the manifests of");
}

Result CallRollBack(const PaimonTable& table, const ProcedureCall& call) {
  if (call.arguments.size() != 2)
    Fail(ErrorCode::kInvalidArgument, "sys.rollback takes one of version, snapshot and tag.");
  const Snapshot target = Choose(table.history(), {.snapshot_id = call.Count("snapshot"),
                                                   .tag = call.Argument("tag"),
                                                   .name = call.Argument("version")})
                              .value();
  if (target.id < table.schema().options.Number(option::kColumnsVersion)) {
    Fail(ErrorCode::kUnsupported,
         "A CREATE OR REPLACE has given {0} other columns since snapshot {1}. Use RESTORE TABLE {0} TO "
         "VERSION AS OF {1}.",
         table.name(), target.id);
  }
  if (table.services().dry_run)
    return DryRunResult(Format("give {} the rows of snapshot {}", table.name(), target.id));
  return ResultOf(table, RollBack(table, target), Format("Restored snapshot {} of", target.id));
}

Result CallCreateTag(const PaimonTable& table, const ProcedureCall& call) {
  for (const std::string& argument : call.arguments | std::views::keys) {
    if (argument != "table" && argument != "tag" && argument != "snapshot")
      Fail(ErrorCode::kUnsupported, "A tag of a Paimon table takes only a snapshot. Leave out {}.", argument);
  }
  const std::string name = call.Required("tag");
  const std::optional<std::int64_t> id = call.Count("snapshot");
  const std::optional<Snapshot> snapshot = id ? table.history().Require(*id) : table.Current();
  if (!snapshot) Fail(ErrorCode::kNotFound, "{} has no snapshot to tag. Write to it first.", table.name());
  const std::string what = Format("snapshot {} of {} as {}", snapshot->id, table.name(), Excerpt(name));
  if (table.services().dry_run) return DryRunResult("tag " + what);
  CreateTag(table, name, *snapshot);
  return {.note = Format("Tagged {}.", what)};
}

Result CallDeleteTag(const PaimonTable& table, const ProcedureCall& call) {
  const std::string name = call.Required("tag");
  const std::string what = Format("the tag {} of {}", Excerpt(name), table.name());
  if (call.Flag("if_exists") && !table.history().FindTag(name)) return {};
  Choose(table.history(), {.tag = name});
  if (table.services().dry_run) return DryRunResult("delete " + what);
  DeleteTag(table, name);
  return {.note = Format("Deleted {}.", what)};
}

Result CallExpireSnapshots(const PaimonTable& table, const ProcedureCall& call) {
  if (!table.history().branch().empty())
    Fail(ErrorCode::kUnsupported,
         "lochan expires only the snapshots of the main branch. Use Flink or Spark.");
  Retention retention = Retention::Of(table);
  retention.max_count = call.Count("retain_max").value_or(retention.max_count);
  retention.min_count = call.Count("retain_min").value_or(std::min(retention.min_count, retention.max_count));
  retention.limit = call.Count("max_deletes").value_or(INT64_MAX);
  if (retention.min_count > retention.max_count)
    Fail(ErrorCode::kInvalidArgument, "retain_min is more than the most to keep, {}. Lower it.",
         retention.max_count);
  if (const std::optional<std::string> text = call.Argument("older_than")) {
    const std::optional<Value> time = ParseValue({TypeKind::kTimestampLtz, 6}, *text);
    if (!time)
      Fail(ErrorCode::kInvalidArgument,
           "older_than cannot be {}. It takes a time such as '2026-05-01 10:00:00'.", Excerpt(*text));
    retention.older_than_millis = FloorDivide(std::get<std::int64_t>(*time), 1000);
  }

  const std::optional<Snapshot> latest = table.Current();
  std::int64_t count = 0;
  if (latest) {
    count = table.services().dry_run ? FindExpiry(table, *latest, retention).count()
                                     : ExpireSnapshots(table, *latest, retention);
  }
  const std::string what = Format("{} of {}", Counted(count, "snapshot"), table.name());
  return table.services().dry_run ? DryRunResult("expire " + what)
                                  : Result{.note = Format("Expired {}.", what)};
}

struct Procedure {
  std::string_view name;
  Result (*run)(const PaimonTable&, const ProcedureCall&);
  bool commits;
};

constexpr auto kProcedures = std::to_array<Procedure>({
    {"compact", CallCompact, true},
    {"compact_manifest", CallCompactManifests, true},
    {"rollback", CallRollBack, true},
    {"create_tag", CallCreateTag, false},
    {"delete_tag", CallDeleteTag, false},
    {"expire_snapshots", CallExpireSnapshots, false},
});

}  // namespace

bool HasProcedure(std::string_view name) {
  return std::ranges::contains(kProcedures, name, &Procedure::name);
}

Result Call(const PaimonTable& table, const ProcedureCall& call) {
  const Procedure& procedure = *std::ranges::find(kProcedures, call.procedure, &Procedure::name);
  if (procedure.run != CallCreateTag) CheckWritable(table.stored_schema(), table.name());
  // A job's heartbeat keeps the table from being dropped and recreated meanwhile. A procedure that commits
  // gets a job from its Committer.
  std::optional<Job> job;
  if (!table.services().dry_run && !procedure.commits) {
    job.emplace(table).AwaitFirstHeartbeat();
    table.CheckDefinition();
    CheckIsSameTable(table);
  }
  return procedure.run(table, call);
}

}  // namespace lochan::paimon

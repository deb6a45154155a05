#include "table/paimon/maintain/procedures.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/paimon_options.h"
#include "schema/value_text.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/branches.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/maintain/recover.h"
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

std::optional<std::int64_t> TimeArgument(const ProcedureCall& call, std::string_view name) {
  return call.Argument(name).transform([&](const std::string& text) {
    const std::optional<Value> time = ParseValue({TypeKind::kTimestampLtz, 6}, text);
    if (!time)
      Fail(ErrorCode::kInvalidArgument, "{} cannot be {}. It takes a time such as '2026-05-01 10:00:00'.",
           name, Excerpt(text));
    return FloorDivide(std::get<std::int64_t>(*time), 1000);
  });
}

void RequireMain(const PaimonTable& table, const ProcedureCall& call) {
  if (table.branch())
    Fail(ErrorCode::kUnsupported, "sys.{} is for the whole table. Leave out $branch_.", call.procedure);
}

Result CallCreateTag(const PaimonTable& table, const ProcedureCall& call) {
  const std::string name = call.Required("tag");
  const bool exists = table.history().FindTag(name).has_value();
  if (exists && call.Flag("if_not_exists")) return {};
  if (call.Flag("must_exist")) Choose(table.history(), {.tag = name});
  std::optional<std::int64_t> retained = call.Count("max_ref_age_ms");
  if (const std::optional<std::string> text = call.Argument("time_retained")) {
    Options given;
    given.Set(option::kTagTime.key, *text);
    retained = given.Number(option::kTagTime);
  }
  const std::optional<std::int64_t> id = call.Count("snapshot");
  const std::optional<Snapshot> snapshot = id ? table.history().Require(*id) : table.Current();
  if (!snapshot) Fail(ErrorCode::kNotFound, "{} has no snapshot to tag. Write to it first.", table.name());
  const std::string what = Format("snapshot {} of {} as {}", snapshot->id, table.name(), Excerpt(name));
  if (table.services().dry_run) return DryRunResult("tag " + what);
  if (exists && call.Flag("replace")) DeleteTag(table, name);
  CreateTag(table, name, *snapshot, retained ? retained : DefaultTagRetention(table));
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

Result CallExpireTags(const PaimonTable& table, const ProcedureCall& /*call*/) {
  const std::vector<std::string> names = ExpireTags(table);
  const std::string what = Format("{} of {}{}{}", Counted(std::ssize(names), "expired tag"), table.name(),
                                  names.empty() ? "" : ": ", JoinSome(names));
  return table.services().dry_run ? DryRunResult("delete " + what)
                                  : Result{.note = Format("Deleted {}.", what)};
}

// As in Java, the procedure's third argument may be a tag, and without one the branch is empty.
Result CallCreateBranch(const PaimonTable& table, const ProcedureCall& call) {
  RequireMain(table, call);
  call.Refuse({"max_ref_age_ms", "min_snapshots_to_keep", "max_snapshot_age_ms", "replace"},
              table.definition().kind());
  const std::string name = call.Required("branch");
  if (call.Flag("if_not_exists") && table.history().OfBranch(name)->NewestSchemaId()) return {};
  if (call.Argument("tag") && call.Argument("snapshot"))
    Fail(ErrorCode::kInvalidArgument, "sys.create_branch takes a tag or a snapshot, not both.");
  CheckNewBranch(table, name);
  std::optional<Snapshot> start =
      Choose(table.history(), {.tag = call.Argument("tag"), .name = call.Argument("snapshot")});
  if (!start && call.Flag("from_head")) start = table.Current();
  const std::string what = Format("the branch {} of {}, {}", Excerpt(name), table.name(),
                                  start ? Format("from snapshot {}", start->id) : "without rows");
  if (table.services().dry_run) return DryRunResult("create " + what);
  CreateBranch(table, name, start);
  return {.note = Format("Created {}.", what)};
}

Result CallDeleteBranch(const PaimonTable& table, const ProcedureCall& call) {
  RequireMain(table, call);
  const std::string name = call.Required("branch");
  if (call.Flag("if_exists") && !table.history().OfBranch(name)->NewestSchemaId()) return {};
  CheckCanDeleteBranch(table, name);
  const std::string what = Format("the branch {} of {}", Excerpt(name), table.name());
  if (table.services().dry_run) return DryRunResult("delete " + what);
  DeleteBranch(table, name);
  return {.note = Format("Deleted {}.", what)};
}

// Paimon's form names only the branch. Iceberg's names main, and then the branch.
Result CallFastForward(const PaimonTable& table, const ProcedureCall& call) {
  RequireMain(table, call);
  if (call.Argument("to") && call.Required("branch") != "main")
    Fail(ErrorCode::kUnsupported,
         "Only the main branch of a Paimon table can be fast-forwarded. Name just the branch that it is to "
         "follow.");
  const std::string name = call.Argument("to").value_or(call.Required("branch"));
  const Committed committed = FastForward(table, name, call.Flag("force"));
  if (table.services().dry_run)
    return DryRunResult(Format("give {} the rows of its branch {}", table.name(), Excerpt(name)));
  return ResultOf(table, committed, Format("Took the rows of the branch {} into", Excerpt(name)));
}

Result CallRemoveOrphanFiles(const PaimonTable& table, const ProcedureCall& call) {
  constexpr std::int64_t kDayMillis = 86'400'000;
  RequireMain(table, call);
  const std::int64_t older_than = TimeArgument(call, "older_than").value_or(NowMillis() - kDayMillis);
  if (older_than > NowMillis())
    Fail(ErrorCode::kInvalidArgument,
         "older_than is in the future, so the files of a running Flink or Spark job would go too. Give an "
         "earlier time, in UTC.");
  Rows rows;
  for (const FileInfo& file : RemoveOrphanFiles(table, older_than)) rows.push_back({file.path, file.size});
  Result result = RowsResult({{"file_path"}, {"file_size_in_bytes", {TypeKind::kBigInt}}}, rows);
  const std::string what = Format("{} of {}", Counted(std::ssize(rows), "orphan file"), table.name());
  result.note = table.services().dry_run ? DryRunResult("delete " + what).note : Format("Deleted {}.", what);
  return result;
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
  retention.older_than_millis = TimeArgument(call, "older_than").value_or(retention.older_than_millis);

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
    {"expire_tags", CallExpireTags, false},
    {"create_branch", CallCreateBranch, false},
    {"delete_branch", CallDeleteBranch, false},
    {"fast_forward", CallFastForward, true},
    {"remove_orphan_files", CallRemoveOrphanFiles, true},
    {"expire_snapshots", CallExpireSnapshots, false},
});

}  // namespace

bool HasProcedure(std::string_view name) {
  return std::ranges::contains(kProcedures, name, &Procedure::name);
}

Result Call(const PaimonTable& table, const ProcedureCall& call) {
  const Procedure& procedure = *std::ranges::find(kProcedures, call.procedure, &Procedure::name);
  if (procedure.run != CallCreateTag && procedure.run != CallCreateBranch)
    CheckWritable(table.stored_schema(), table.name());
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

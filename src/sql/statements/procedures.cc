#include "sql/statements/procedures.h"

#include "base/errors.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "sql/partition_spec.h"
#include "sql/results.h"
#include "sql/statements/execute.h"
#include "table/job/job.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/write/conflicts.h"

namespace lochan {
namespace {

using paimon::PaimonTable;
using statement::Call;

std::string Required(const Call& call, std::string_view name) {
  if (std::optional<std::string> value = call.Argument(name)) return std::move(*value);
  Fail(ErrorCode::kInvalidArgument, "sys.{} needs the argument {}. Write {} => '...'.", call.procedure, name,
       name);
}

std::optional<std::int64_t> Count(const Call& call, std::string_view name) {
  return call.Argument(name).transform([&](const std::string& text) {
    if (const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(text); number > 0)
      return *number;
    Fail(ErrorCode::kInvalidArgument, "The argument {} cannot be {}. It takes a whole number of at least 1.",
         name, Excerpt(text));
  });
}

Result MarkDone(const Session& session, const Call& call) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(call.table);
  const std::vector<Partition> partitions =
      ParsePartitionList(*table, call.Argument("partitions").value_or(""));
  const std::string what =
      Format("{} of {} done", Counted(MarkDoneByHand(*table, partitions, session.dry_run()), "partition"),
             table->name());
  return session.dry_run() ? DryRunResult("mark " + what) : Result{.note = Format("Marked {}.", what)};
}

Result Outcome(const PaimonTable& table, const paimon::Committed& committed, std::string_view done) {
  if (!committed.snapshot)
    return {.note = Format("{} is as it would become, so nothing was committed.", table.name())};
  return {.note = Format("{} {}, as snapshot {}.", done, table.name(), committed.snapshot->id)};
}

Result Compact(const Session& session, const PaimonTable& table, const Call& call) {
  std::vector<PartitionPattern> patterns;
  if (const std::optional<std::string> list = call.Argument("partitions")) {
    for (const Partition& values : ParsePartitionList(table, *list))
      patterns.emplace_back(values.begin(), values.end());
  } else {
    patterns.emplace_back();
  }
  if (session.dry_run()) return DryRunResult("compact " + table.name());
  paimon::Committer committer(table);
  const paimon::Committed committed = paimon::Compact(table, committer, patterns, paimon::Compaction::kFull);
  return Outcome(table, committed, Format("Compacted {} of", Counted(committed.deleted_files, "file")));
}

Result CompactManifests(const Session& session, const PaimonTable& table, const Call& /*call*/) {
  if (session.dry_run()) return DryRunResult("merge the manifests of " + table.name());
  return Outcome(table, paimon::Committer(table).CompactManifests(), "Merged the manifests of");
}

Result RollBack(const Session& session, const PaimonTable& table, const Call& call) {
  if (call.arguments.size() != 2)
    Fail(ErrorCode::kInvalidArgument, "sys.rollback takes one of version, snapshot and tag.");
  const paimon::Snapshot target = paimon::Choose(table.history(), {.snapshot_id = Count(call, "snapshot"),
                                                                   .tag = call.Argument("tag"),
                                                                   .name = call.Argument("version")})
                                      .value();
  if (session.dry_run())
    return DryRunResult(Format("give {} the rows of snapshot {}", table.name(), target.id));
  return Outcome(table, paimon::RollBack(table, target), Format("Restored snapshot {} of", target.id));
}

Result CreateTag(const Session& session, const PaimonTable& table, const Call& call) {
  const std::string name = Required(call, "tag");
  const std::optional<std::int64_t> id = Count(call, "snapshot");
  const std::optional<paimon::Snapshot> snapshot = id ? table.history().Require(*id) : table.Current();
  if (!snapshot) Fail(ErrorCode::kNotFound, "{} has no snapshot to tag. Write to it first.", table.name());
  const std::string what = Format("snapshot {} of {} as {}", snapshot->id, table.name(), Excerpt(name));
  if (session.dry_run()) return DryRunResult("tag " + what);
  paimon::CreateTag(table, name, *snapshot);
  return {.note = Format("Tagged {}.", what)};
}

Result DeleteTag(const Session& session, const PaimonTable& table, const Call& call) {
  const std::string name = Required(call, "tag");
  const std::string what = Format("the tag {} of {}", Excerpt(name), table.name());
  paimon::Choose(table.history(), {.tag = name});
  if (session.dry_run()) return DryRunResult("delete " + what);
  paimon::DeleteTag(table, name);
  return {.note = Format("Deleted {}.", what)};
}

Result ExpireSnapshots(const Session& session, const PaimonTable& table, const Call& call) {
  if (!table.history().branch().empty())
    Fail(ErrorCode::kUnsupported,
         "lochan expires only the snapshots of the main branch. Use Flink or Spark.");
  paimon::Retention retention = paimon::Retention::Of(table);
  retention.max_count = Count(call, "retain_max").value_or(retention.max_count);
  retention.min_count =
      Count(call, "retain_min").value_or(std::min(retention.min_count, retention.max_count));
  retention.limit = Count(call, "max_deletes").value_or(INT64_MAX);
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
  const std::optional<paimon::Snapshot> latest = table.Current();
  const std::int64_t count = !latest             ? 0
                             : session.dry_run() ? paimon::FindExpiry(table, *latest, retention).count()
                                                 : paimon::ExpireSnapshots(table, *latest, retention);
  const std::string what = Format("{} of {}", Counted(count, "snapshot"), table.name());
  return session.dry_run() ? DryRunResult("expire " + what) : Result{.note = Format("Expired {}.", what)};
}

}  // namespace

std::int64_t MarkDoneByHand(const WritableTable& table, const std::vector<Partition>& partitions,
                            bool dry_run) {
  CheckMarkDoneAction(table.options());
  return table.MarkDone(partitions, dry_run);
}

Result Execute(Session& session, const Call& call) {
  if (call.procedure == "mark_partition_done") return MarkDone(session, call);
  static const std::map<std::string_view, Result (*)(const Session&, const PaimonTable&, const Call&)>
      kForPaimon = {{"compact", Compact},      {"compact_manifest", CompactManifests},
                    {"rollback", RollBack},    {"create_tag", CreateTag},
                    {"delete_tag", DeleteTag}, {"expire_snapshots", ExpireSnapshots}};
  const std::shared_ptr<const PaimonTable> table = session.OpenPaimon(call.table, "sys." + call.procedure);
  if (call.procedure != "create_tag") paimon::CheckWritable(table->stored_schema(), table->name());
  // The heartbeat keeps the table from being dropped and made anew under these. The others' commits have
  // their own.
  std::optional<Job> job;
  if (!session.dry_run() && (call.procedure.ends_with("_tag") || call.procedure == "expire_snapshots")) {
    job.emplace(*table).WaitUntilKnown();
    table->CheckDefinition();
    paimon::CheckIsSameTable(*table);
  }
  return kForPaimon.at(call.procedure)(session, *table, call);
}

}  // namespace lochan

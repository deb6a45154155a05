#include "table/iceberg/maintain/procedures.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "schema/constraints.h"
#include "table/iceberg/maintain/optimize.h"
#include "table/iceberg/write/snapshot_update.h"
#include "table/iceberg/write/write.h"
#include "table/results.h"
#include "table/snapshot/time_travel.h"

namespace lochan::iceberg {
namespace {

// Gives the updates for the newest metadata, and says what they do: `drop the tag 'a' of db.t`. It has no
// committer in a dry run.
struct RefChange {
  Updates updates;
  std::string action;
};
using PlanRefChange = RefChange (*)(const IcebergTable&, const ProcedureCall&, const LocatedTable& head,
                                    Committer*);

// `tag` or `branch`, which is also the argument that names it.
std::string TypeOfRef(const ProcedureCall& call) {
  return call.procedure.substr(call.procedure.find('_') + 1);
}

const std::map<std::string, std::int64_t>& RefsOf(const Metadata& table, std::string_view type) {
  return type == "tag" ? table.tags : table.branches;
}

[[noreturn]] void FailWithoutRef(const IcebergTable& table, const Metadata& head, std::string_view type,
                                 const std::string& name) {
  FailNoSuchRef(table.name(), type, name,
                std::ranges::to<std::vector>(RefsOf(head, type) | std::views::keys));
}

void CheckRefName(const std::string& type, const std::string& name) {
  // VERSION AS OF would take a number for this name, and no longer for a snapshot's id.
  if (name.empty() || name.size() > 255 || name.contains('$') || std::ranges::all_of(name, IsDigit) ||
      (name == kMainBranch && type == "tag")) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot name a {}. Use at most 255 bytes without '$', and neither a number nor 'main'.",
         Excerpt(name), type);
  }
}

RefChange CreateRef(const IcebergTable& table, const ProcedureCall& call, const LocatedTable& head,
                    Committer* committer) {
  const Metadata& metadata = head.metadata();
  const std::string type = TypeOfRef(call);
  const std::string name = call.Required(type);
  CheckRefName(type, name);
  const bool exists = RefsOf(metadata, type).contains(name);
  if (exists && call.Flag("if_not_exists")) return {};
  if (!exists && call.Flag("must_exist")) FailWithoutRef(table, metadata, type, name);
  if ((metadata.tags.contains(name) || metadata.branches.contains(name)) &&
      !(exists && call.Flag("replace"))) {
    Fail(ErrorCode::kAlreadyExists, "{} has a {} {} already. Choose another name{}.", table.name(),
         metadata.tags.contains(name) ? "tag" : "branch", Excerpt(name),
         exists ? ", or write CREATE OR REPLACE" : "");
  }

  const std::optional<std::int64_t> id = call.Count("snapshot");
  const Snapshot* snapshot = id ? metadata.Find(id) : metadata.HeadOf(table.ref());
  if (id && snapshot == nullptr)
    Fail(ErrorCode::kNotFound, "{} has no snapshot {}; it may have expired. Its $snapshots lists them.",
         table.name(), *id);
  if (snapshot == nullptr && type == "tag")
    Fail(ErrorCode::kNotFound, "{} has no snapshot to tag. Write to it first.", table.name());
  RefChange change{.action = Format("{} the {} {} of {}", exists ? "replace" : "create", type, Excerpt(name),
                                    table.name())};
  if (snapshot != nullptr) {
    change.updates.push_back(MoveBranch(metadata, name, snapshot->id));
    change.action += Format(" at snapshot {}", snapshot->id);
  } else if (committer != nullptr) {
    // A branch needs a snapshot, so that of an empty table starts with an empty one.
    change.updates = BuildSnapshot(*committer, head, name, {SnapshotUpdate::Purpose::kRelist}).value();
  } else {
    return change;
  }
  nlohmann::json& ref = change.updates.back();
  ref["type"] = type;
  for (std::string argument : {"max_ref_age_ms", "min_snapshots_to_keep", "max_snapshot_age_ms"}) {
    const std::optional<std::int64_t> value = call.Count(argument);
    std::ranges::replace(argument, '_', '-');
    if (value) ref[argument] = *value;
  }
  return change;
}

RefChange DropRef(const IcebergTable& table, const ProcedureCall& call, const LocatedTable& head,
                  Committer* /*committer*/) {
  const std::string type = TypeOfRef(call);
  const std::string name = call.Required(type);
  if (name == kMainBranch)
    Fail(ErrorCode::kInvalidArgument, "The main branch cannot be dropped. TRUNCATE TABLE empties it.");
  if (!RefsOf(head.metadata(), type).contains(name)) {
    if (call.Flag("if_exists")) return {};
    FailWithoutRef(table, head.metadata(), type, name);
  }
  const nlohmann::json removal = {{"action", "remove-snapshot-ref"}, {"ref-name", name}};
  return {Updates(1, removal), Format("drop the {} {} of {}", type, Excerpt(name), table.name())};
}

// A constraint that was added after a branch got its rows has been checked only against the main branch's.
void CheckNewRows(const IcebergTable& opened, const LocatedTable& head, const Snapshot* now,
                  std::int64_t target) {
  const std::shared_ptr<const IcebergTable> table =
      IcebergTable::Of(opened.definition(), head, {}, opened.services());
  if (ConstraintsOf(table->schema()).empty()) return;
  std::unordered_set<std::string> checked;
  for (const Task& task : table->FilesOf(now).tasks) {
    if (task.deletes.empty()) checked.insert(task.file.path);
  }
  CheckRowsIn(*table, table->FilesOf(table->metadata().Find(target)).Where([&](const Task& task) {
    return !checked.contains(task.file.path);
  }));
}

// As in Spark, `branch` moves and `to` stays. With `branch` alone, the main one moves to that, as in Paimon.
RefChange FastForward(const IcebergTable& table, const ProcedureCall& call, const LocatedTable& head,
                      Committer* /*committer*/) {
  const Metadata& metadata = head.metadata();
  const std::string moving = call.Argument("to") ? call.Required("branch") : kMainBranch;
  const std::string to = call.Argument("to") ? call.Required("to") : call.Required("branch");
  if (moving != kMainBranch && !metadata.branches.contains(moving))
    FailWithoutRef(table, metadata, "branch", moving);
  if (!metadata.branches.contains(to) && !metadata.tags.contains(to))
    FailWithoutRef(table, metadata, "branch", to);
  const std::int64_t target =
      metadata.branches.contains(to) ? metadata.branches.at(to) : metadata.tags.at(to);
  const Snapshot* now = metadata.HeadOf(moving);
  if (now != nullptr && now->id == target) return {};
  if (now != nullptr && !std::ranges::contains(metadata.Ancestry(metadata.Find(target)), now)) {
    Fail(ErrorCode::kConflict,
         "The branch {0} of {1} has commits that {2} lacks, or the snapshots between them have expired, so a "
         "fast-forward could lose rows. Make "
         "{2} anew from {0}, and load it again.",
         Excerpt(moving), table.name(), Excerpt(to));
  }
  if (moving == kMainBranch) CheckNewRows(table, head, now, target);
  return {Updates(1, MoveBranch(metadata, moving, target)),
          Format("move the branch {} of {} to snapshot {}", Excerpt(moving), table.name(), target)};
}

const std::map<std::string_view, PlanRefChange> kRefProcedures = {{"create_tag", CreateRef},
                                                                  {"create_branch", CreateRef},
                                                                  {"delete_tag", DropRef},
                                                                  {"delete_branch", DropRef},
                                                                  {"fast_forward", FastForward}};

Result CallRewriteManifests(const IcebergTable& table) {
  if (table.services().dry_run) return DryRunResult("rewrite the manifests of " + table.name());
  const std::optional<std::int64_t> version = RewriteManifests(table).version;
  return {.note = version ? Format("Rewrote the manifests of {}, as snapshot {}.", table.name(), *version)
                          : Format("{} has no manifests.", table.name())};
}

}  // namespace

bool HasProcedure(std::string_view name) {
  return kRefProcedures.contains(name) || name == "rewrite_manifests";
}

Result Call(const IcebergTable& table, const ProcedureCall& call) {
  table.CheckWritable();
  call.Refuse({"time_retained", "force"}, table.definition().kind());
  if (call.procedure == "create_branch") call.Refuse({"tag"}, table.definition().kind());
  if (call.procedure == "rewrite_manifests") return CallRewriteManifests(table);
  const PlanRefChange plan = kRefProcedures.at(call.procedure);
  RefChange change;
  if (table.services().dry_run) {
    change = plan(table, call, table.located(), nullptr);
    return change.action.empty() ? Result() : DryRunResult(change.action);
  }
  Committer committer(table);
  committer.Commit([&](const LocatedTable& head) {
    change = plan(table, call, head, &committer);
    return change.updates.empty() ? std::nullopt : std::optional(change.updates);
  });
  if (change.action.empty())
    return {.note = Format("{} is as it would become, so nothing was committed.", table.name())};
  // Each action starts with a verb whose past is regular.
  const std::size_t space = change.action.find(' ');
  const std::string verb = change.action.substr(0, space);
  return {.note = Format("{}{}{}{}.", Upper(verb.substr(0, 1)), verb.substr(1), verb == "drop" ? "ped" : "d",
                         change.action.substr(space))};
}

}  // namespace lochan::iceberg

#include "table/paimon/tags.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "table/paimon/data_files.h"
#include "table/paimon/expire.h"
#include "table/paimon/markers.h"

namespace lochan::paimon {
namespace {

constexpr std::string_view kGuard = "rollback-at-";

// The snapshot of the rollback that a tag guards.
std::optional<std::int64_t> GuardedBy(std::string_view tag) {
  if (!tag.starts_with(kGuard)) return std::nullopt;
  return ParseNumber<std::int64_t>(Split(tag.substr(kGuard.size()), '-')[0]);
}

// The rows are restored, so a failure here is only a warning.
void TidyAfterRollback(const PaimonTable& table, Committer& committer, const Snapshot& rollback) {
  try {
    std::set<Partition, PartitionLess> emptied;
    std::set<std::string_view> deleted;
    for (const Entry* entry : table.manifests().Read(table.manifests().List(rollback.delta.name))) {
      if (entry->deletes) emptied.insert(table.layout().PartitionOf(entry->bucket));
      if (entry->deletes) deleted.insert(entry->name);
    }
    bool moved_down = false;
    for (const Entry* file : table.Files(rollback)) {
      emptied.erase(table.layout().PartitionOf(file->bucket));
      moved_down = moved_down || deleted.contains(file->name);
    }
    DeleteMarkers(table, {emptied.begin(), emptied.end()});
    // If another engine moved that file up again, it would take the rollback's delete to hide it.
    if (moved_down) committer.CompactManifests();
  } catch (const Error& error) {
    table.context().Warn(
        std::format("{} The rollback is published. Run CALL sys.compact_manifest.", error.what()));
  }
}

}  // namespace

void CreateTag(const PaimonTable& table, const std::string& name, const Snapshot& snapshot) {
  const History& history = table.history();
  if (const auto id = ParseNumber<std::int64_t>(name); id && history.Find(*id))
    table.context().Warn(std::format("VERSION AS OF {} will now mean this tag, and not a snapshot.", name));
  if (!history.storage().Create(history.TagPath(name), snapshot.text))
    Fail(ErrorCode::kAlreadyExists, "{} has the tag {} already. Delete it first.", table.name(),
         Excerpt(name));
  if (snapshot.id >= history.Earliest().value().id) return;
  const auto holds = [&](const auto& tag) { return tag.first != name && tag.second.id == snapshot.id; };
  if (std::ranges::any_of(history.Tags(), holds)) return;
  history.storage().Delete(history.TagPath(name));
  Fail(ErrorCode::kNotFound, "Snapshot {} of {} has just expired. Choose a newer one.", snapshot.id,
       table.name());
}

void DeleteTag(const PaimonTable& table, const std::string& name) {
  const History& history = table.history();
  const std::optional<Snapshot> tagged = history.FindTag(name);
  if (!tagged)
    Fail(ErrorCode::kNotFound, "{} has no tag {}. Its $tags lists them.", table.name(), Excerpt(name));
  if (GuardedBy(name) > history.Earliest().value().id) {
    Fail(ErrorCode::kInvalidArgument,
         "The tag {} keeps expiry from deleting files that a rollback brought back. It goes by itself once "
         "the "
         "snapshots before {} have expired.",
         name, *GuardedBy(name));
  }
  history.storage().Delete(history.TagPath(name));
  if (history.branch().empty()) DeleteFilesOfTag(table, *tagged);
}

Committed RollBack(const PaimonTable& table, const Snapshot& target) {
  Committer committer(table, RandomUuid());
  std::map<std::int64_t, std::string> guards;
  const auto delete_guards = [&] {
    for (const auto& [id, name] : guards) DeleteUnused(table, {table.history().TagPath(name)});
  };
  try {
    const Committed committed = committer.RollBackAsLatest(target, [&](std::int64_t id) {
      const std::string name = std::format("{}{}-{}", kGuard, id, RandomUuid().substr(0, 8));
      if (guards.emplace(id, name).second) CreateTag(table, name, target);
    });
    if (committed.snapshot) guards.erase(committed.snapshot->id);
    delete_guards();
    guards.clear();
    if (committed.snapshot) TidyAfterRollback(table, committer, *committed.snapshot);
    return committed;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCommitUnknown) delete_guards();
    throw;
  }
}

void DeleteSpentGuards(const PaimonTable& table) {
  for (const std::string& name : table.history().TagNames(kGuard)) {
    const std::optional<std::int64_t> guarded = GuardedBy(name);
    if (guarded && guarded <= table.history().Earliest().value().id) DeleteTag(table, name);
  }
}

}  // namespace lochan::paimon

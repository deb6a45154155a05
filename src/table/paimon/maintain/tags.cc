#include "table/paimon/maintain/tags.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>
#include <unordered_set>

#include "base/clock.h"
#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/time_zone.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/type_changes.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/data_files.h"
#include "table/paimon/write/markers.h"
#include "table/paimon/write/modes.h"
#include "table/snapshot/garbage.h"

namespace lochan::paimon {
namespace {

constexpr std::string_view kGuard = "rollback-at-";

// The id of the rollback's snapshot, if `tag` is a guard tag.
std::optional<std::int64_t> GuardedBy(std::string_view tag) {
  if (!tag.starts_with(kGuard)) return std::nullopt;
  return ParseNumber<std::int64_t>(Split(tag.substr(kGuard.size()), '-')[0]);
}

// Java's expiry may spare only the files of the nearest tag, which need not be the guard. So a restored file
// that a tag newer than the guard lacks is restored as a copy. So is one that the guard lacks, if a snapshot
// has deleted it.
class Copies {
 public:
  Copies(const PaimonTable& table, Job& job) : table_(table), files_(table, job) {}

  void PutInPlace(const std::optional<Snapshot>& guard, Entries& restored) {
    std::vector<std::size_t> due;
    std::unordered_set<std::string_view> guarded;
    for (const Entry* file : table_.Files(guard)) guarded.insert(file->name);
    if (!std::ranges::all_of(restored, [&](const Entry* file) { return guarded.contains(file->name); })) {
      const std::unordered_set<std::string_view> deleted = DeletedNames();
      for (std::size_t i = 0; i < restored.size(); ++i) {
        const std::string& name = restored[i]->name;
        if (!guarded.contains(name) && deleted.contains(name) && copies_.try_emplace(name).second)
          due.push_back(i);
      }
    }
    for (const auto& [name, tagged] : table_.history().Tags()) {
      if (!guard || tagged.id <= guard->id) continue;
      std::unordered_set<std::string_view> kept;
      for (const Entry* file : table_.Files(tagged)) kept.insert(file->name);
      for (std::size_t i = 0; i < restored.size(); ++i) {
        if (guarded.contains(restored[i]->name) && !kept.contains(restored[i]->name) &&
            copies_.try_emplace(restored[i]->name).second)
          due.push_back(i);
      }
    }
    ForEach(
        table_.context(), table_.Width(option::kStageThreads), due.size(),
        [&](std::size_t i) { copies_.at(restored[due[i]]->name) = files_.Copy(*restored[due[i]]); },
        "copying files");
    used_.clear();
    for (const Entry*& file : restored) {
      const auto copy = copies_.find(file->name);
      if (copy == copies_.end()) continue;
      file = &copy->second;
      used_.push_back(*file);
    }
  }

  void DeleteUnused(bool published) { files_.DeleteDataBut(published ? used_ : std::vector<Entry>()); }

 private:
  std::unordered_set<std::string_view> DeletedNames() const {
    std::unordered_set<std::string_view> names;
    for (const Snapshot& snapshot : table_.history().Snapshots()) {
      IfStillThere([&] {
        for (const Entry* file : table_.manifests().Read(table_.manifests().List(snapshot.delta))) {
          if (file->deletes) names.insert(file->name);
        }
      });
    }
    return names;
  }

  const PaimonTable& table_;
  DataFiles files_;
  std::map<std::string, Entry> copies_;  // By the original's name.
  std::vector<Entry> used_;
};

// The rows are restored, so a failure here is only a warning.
void TidyAfterRollback(const PaimonTable& table, Committer& committer, const Committed& rollback,
                       MarkerChange& markers) {
  try {
    // The snapshot of a write comes before the compaction that shows its rows.
    if (table.layout().hides_level_0 && !table.options().Flag(option::kWriteOnly))
      Compact(table, committer, {PartitionPattern()}, Compaction::kIfDue);
    markers.Finish(rollback.snapshot->id);
    std::set<std::string_view> deleted;
    for (const Entry* file : rollback.replaced) deleted.insert(file->name);
    const auto moved_down = [&](const Entry* file) { return deleted.contains(file->name); };
    // The rollback deleted a file at one level and restored it at a lower one. If another engine moved the
    // file up again, it would let that delete hide the file. Merging the manifests drops the delete.
    if (std::ranges::any_of(table.Files(rollback.snapshot), moved_down)) committer.CompactManifests();
  } catch (const Error& error) {
    table.context().Warn(Format(
        "{} The rollback is published. Run `lochan recover` and CALL sys.compact_manifest.", error.what()));
  }
}

// Java stores the time of the writer's clock, as its parts from the year to the nanosecond.
nlohmann::json WallClockParts(std::int64_t millis) {
  using namespace std::chrono;
  const sys_time<milliseconds> wall{milliseconds(millis + 1000 * TimeZone::Local().OffsetAt(millis / 1000))};
  const year_month_day day{floor<days>(wall)};
  const hh_mm_ss time{wall - floor<days>(wall)};
  return {int{day.year()},
          unsigned{day.month()},
          unsigned{day.day()},
          time.hours().count(),
          time.minutes().count(),
          time.seconds().count(),
          time.subseconds().count() * 1'000'000};
}

// Parts that are 0 may be left out at the end.
std::int64_t MillisOfParts(std::vector<int> parts) {
  using namespace std::chrono;
  parts.resize(7);
  const sys_seconds wall = sys_days(year(parts[0]) / parts[1] / parts[2]) + hours(parts[3]) +
                           minutes(parts[4]) + seconds(parts[5]);
  return 1000 * TimeZone::Local().InstantOf(wall.time_since_epoch().count()) + parts[6] / 1'000'000;
}

}  // namespace

std::string SnapshotTextOf(const Snapshot& tagged) {
  if (tagged.text.empty()) return tagged.ToJson();  // This job has just made it.
  nlohmann::json node = ParseJson(tagged.text);
  return node.erase("tagCreateTime") + node.erase("tagTimeRetained") > 0 ? node.dump(2) : tagged.text;
}

std::optional<std::int64_t> DefaultTagRetention(const PaimonTable& table) {
  return table.options().Has(option::kTagTime) ? std::optional(table.options().Number(option::kTagTime))
                                               : std::nullopt;
}

std::optional<TagLife> LifeOfTag(const Snapshot& tagged) {
  nlohmann::json node = ParseJson(tagged.text);
  if (!node["tagCreateTime"].is_array() || !node["tagTimeRetained"].is_number()) return std::nullopt;
  constexpr double kLongestSeconds = 1e12;
  return TagLife{MillisOfParts(node["tagCreateTime"]),
                 std::llround(std::min(node["tagTimeRetained"].get<double>(), kLongestSeconds) * 1000)};
}

std::vector<std::string> ExpireTags(const PaimonTable& table) {
  std::vector<std::string> names;
  for (const auto& [name, tagged] : table.history().Tags()) {
    if (ExpiryOfTag(tagged).value_or(INT64_MAX) >= NowMillis()) continue;
    if (!table.services().dry_run) IfStillThere([&] { DeleteTag(table, name); });
    names.push_back(name);
  }
  return names;
}

void CreateTag(const PaimonTable& table, const std::string& name, const Snapshot& snapshot,
               std::optional<std::int64_t> retained_millis) {
  std::string text = SnapshotTextOf(snapshot);
  if (retained_millis) {
    nlohmann::json node = ParseJson(text);
    node["tagCreateTime"] = WallClockParts(NowMillis());
    node["tagTimeRetained"] = static_cast<double>(*retained_millis) / 1000;
    text = node.dump(2);
  }
  const History& history = table.history();
  if (const auto id = ParseNumber<std::int64_t>(name); id && history.Find(*id))
    table.context().Warn(Format("VERSION AS OF {} will now mean this tag, and not a snapshot.", name));
  if (!history.storage().Create(history.TagPath(name), text))
    Fail(ErrorCode::kAlreadyExists, "{} has the tag {} already. Delete it first.", table.name(),
         Excerpt(name));

  // The snapshot may have expired meanwhile. Then its files are safe only if another tag already keeps them.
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
         "the snapshots before {} have expired.",
         name, *GuardedBy(name));
  }
  if (name.starts_with(kStartOfBranch) &&
      history.OfBranch(name.substr(kStartOfBranch.size()))->NewestSchemaId())
    Fail(ErrorCode::kInvalidArgument,
         "The tag {} keeps expiry from deleting files of that branch. It goes when the branch is deleted.",
         name);
  history.storage().Delete(history.TagPath(name));
  if (history.branch().empty()) DeleteFilesOfTag(table, *tagged);
}

Committed RollBack(const PaimonTable& table, const Snapshot& target, const PartitionChooser& choose) {
  return AdoptSnapshot(table, target, {target}, choose);
}

Committed AdoptSnapshot(const PaimonTable& table, const Snapshot& target, const Adoption& how,
                        const PartitionChooser& choose) {
  const auto& [guarded, check] = how;
  const bool is_own = guarded && guarded->delta.name == target.delta.name;
  Committer committer(table);
  if (!is_own) committer.note().adopted = target.delta.name;
  Copies copies(table, committer.job());
  MarkerChange markers(table, committer, table.PartitionsOf(table.Files(target)), false);
  if (WritesKeepMarkers(table)) {
    const Rollback rollback = FindRollback(table, table.Current(), target, choose);
    markers.AlsoMark(table.PartitionsOf(rollback.restored));
    markers.AlsoMark(table.PartitionsOf(rollback.revised));
  }
  committer.BeforePublishing([&](const Snapshot& next, const Entries& replaced) {
    markers.RemoveOld(next.id, table.PartitionsOf(replaced));
  });

  // Each attempt creates a guard tag for the snapshot id that it tries. Only the guard of the attempt that
  // lands is kept.
  std::map<std::int64_t, std::string> guards;
  const auto delete_guards = [&] {
    for (const auto& [id, name] : guards) DeleteUnused(table, {table.history().TagPath(name)});
  };
  try {
    Committed committed =
        committer.RollBackAsLatest(target, is_own, choose, [&](std::int64_t id, Entries& restored) {
          if (check) check();
          const std::string name = Format("{}{}-{}", kGuard, id, RandomUuid().substr(0, 8));
          if (guarded && guards.emplace(id, name).second) CreateTag(table, name, *guarded);
          CheckAddedFilesExist(table, restored);
          CheckFilesFitTypes(table, target, restored);
          copies.PutInPlace(guarded, restored);
        });
    committer.BeforePublishing(nullptr);

    copies.DeleteUnused(committed.snapshot.has_value());
    if (committed.snapshot) guards.erase(committed.snapshot->id);
    delete_guards();
    guards.clear();
    if (committed.snapshot) {
      TidyAfterRollback(table, committer, committed, markers);
    } else {
      markers.RestoreOld();
    }
    return committed;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    markers.RestoreOld();
    copies.DeleteUnused(false);
    delete_guards();
    throw;
  }
}

void DeleteObsoleteGuards(const PaimonTable& table) {
  for (const std::string& name : table.history().TagNames(kGuard)) {
    const std::optional<std::int64_t> guarded = GuardedBy(name);
    if (guarded && guarded <= table.history().Earliest().value().id) DeleteTag(table, name);
  }
}

}  // namespace lochan::paimon

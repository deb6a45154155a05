#include "table/paimon/maintain/recover.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>

#include "base/format.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/job/sweep.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/write/markers.h"
#include "table/snapshot/garbage.h"
#include "table/snapshot/orphans.h"
#include "table/write/write_steps.h"

// A Paimon commit is a single write, so there is never an open commit to finish. A dead job leaves only files
// that no snapshot names, and perhaps pending markers.

namespace lochan::paimon {
namespace {

using Jobs = std::vector<std::string>;

// How many snapshots back an interrupted append is looked for.
constexpr std::int64_t kRecent = 100;

std::vector<std::string> AllBranches(const PaimonTable& table) {
  std::vector<std::string> branches = table.history().Branches();
  branches.emplace_back();
  return branches;
}

// The names of the files that any snapshot or tag of any branch uses. Tags are read after
// snapshots, so that a snapshot which is tagged and then expires meanwhile is not missed.
std::unordered_set<std::string> NamesInUse(const PaimonTable& table) {
  std::vector<std::pair<Snapshot, bool>> snapshots;  // Each with whether it is more than a changelog.
  for (const std::string& branch : AllBranches(table)) {
    const std::shared_ptr<const History> history = table.history().OfBranch(branch);
    for (Snapshot& snapshot : history->Snapshots()) snapshots.emplace_back(std::move(snapshot), true);
    for (auto& [name, tagged] : history->Tags()) snapshots.emplace_back(std::move(tagged), true);
    for (Snapshot& expired : history->Changelogs()) snapshots.emplace_back(std::move(expired), false);
  }
  std::unordered_set<std::string> names;
  std::vector<Manifest> manifests;
  const auto add_list = [&](const Snapshot::List& list) {
    if (list.name.empty() || !names.insert(list.name).second) return;
    std::ranges::copy_if(table.manifests().List(list), std::back_inserter(manifests),
                         [&](const Manifest& manifest) { return names.insert(manifest.name).second; });
  };
  for (const auto& [snapshot, is_whole] : snapshots) {
    if (is_whole) {
      add_list(snapshot.base);
      add_list(snapshot.delta);
      names.insert({snapshot.index_manifest, snapshot.statistics});
      for (const IndexFile& file : table.manifests().IndexFiles(snapshot)) names.insert(file.name);
    } else {
      for (const Snapshot::List& list : {snapshot.base, snapshot.delta})
        IfStillThere([&] { add_list(list); });
    }
    // A tag or a branch outlives the changelog of its snapshot.
    IfStillThere([&] { add_list(snapshot.changelog); });
  }
  for (const Entry* file : table.manifests().Read(manifests)) {
    names.insert(file->name);
    names.insert(file->extra_files.begin(), file->extra_files.end());
  }
  return names;
}

bool IsJobOutput(std::string_view path) {
  const std::string_view directory = FileNameOf(ParentOf(path));
  return directory == "manifest" || directory == "index" || directory.starts_with("bucket-");
}

void FenceAllBranches(const PaimonTable& table) {
  for (const std::string& branch : AllBranches(table)) {
    if (table.history().OfBranch(branch)->NewestSchemaId()) Committer(*table.OfBranch(branch)).Fence();
  }
}

void CleanUpAfter(const PaimonTable& table, const Jobs& jobs, const Recovery& request = {}) {
  DeleteOrphans(table, {IsJobOutput, [&] { return NamesInUse(table); }, [&] { FenceAllBranches(table); }},
                jobs, request);
}

// The recent append snapshots that the jobs made.
std::vector<Snapshot> FindAppends(const PaimonTable& table, const Jobs& jobs) {
  const std::optional<Snapshot> head = jobs.empty() ? std::nullopt : table.history().Latest();
  if (!head) return {};
  std::vector<Snapshot> snapshots =
      table.history().Range(std::max<std::int64_t>(1, head->id - kRecent), head->id);
  std::erase_if(snapshots, [&](const Snapshot& snapshot) {
    return snapshot.commit_kind != Snapshot::kAppend || !std::ranges::contains(jobs, snapshot.commit_user);
  });
  return snapshots;
}

bool LooksAlike(const Entry* a, const Entry* b) {
  return a->bucket == b->bucket && a->rows == b->rows && a->value_stats.min == b->value_stats.min &&
         a->value_stats.max == b->value_stats.max;
}

// Whether it lies where this table keeps such files, and not in another table inside its directory.
bool IsInOwnDirectory(const PaimonTable& table, std::string_view path) {
  std::string_view directory = ParentOf(ParentOf(path));
  if (!FileNameOf(ParentOf(path)).starts_with("bucket-")) return directory == table.location();
  for (const Field& key : table.layout().partition_fields | std::views::reverse) {
    if (!FileNameOf(directory).starts_with(EscapePathName(key.name) + "=")) return false;
    directory = ParentOf(directory);
  }
  return directory == table.layout().PartitionPath({});
}

// The files that no snapshot names, except those of running jobs. Other engines' files have no job's mark.
std::vector<FileInfo> FindOrphans(const PaimonTable& table) {
  std::vector<FileInfo> files =
      ListAll(*table.storage(), {.prefix = table.location() + "/", .recursive = true, .skip_hidden = true})
          .files;
  const Jobs running = ListJobs(table);
  const std::unordered_set<std::string> used = NamesInUse(table);
  std::erase_if(files, [&](const FileInfo& file) {
    const std::string name(FileNameOf(file.path));
    return !IsJobOutput(file.path) || !IsInOwnDirectory(table, file.path) || IsHiddenName(name) ||
           used.contains(name) || std::ranges::contains(running, FindJobMark(name), MarkOfJob);
  });
  return files;
}

}  // namespace

std::vector<std::string> DeleteAllOrphans(const PaimonTable& table) {
  std::set<std::string> ended;
  std::vector<std::string> foreign;
  for (const FileInfo& file : FindOrphans(table)) {
    const std::string_view mark = FindJobMark(FileNameOf(file.path));
    if (!mark.empty()) ended.emplace(mark);
    if (mark.empty() && FileNameOf(ParentOf(file.path)).starts_with("bucket-") &&
        !file.path.ends_with(".index"))
      foreign.push_back(file.path);
  }
  CleanUpAfter(table, {ended.begin(), ended.end()});
  return foreign;
}

std::vector<FileInfo> RemoveOrphanFiles(const PaimonTable& table, std::int64_t older_than_millis) {
  std::vector<FileInfo> files = FindOrphans(table);
  std::erase_if(files, [&](const FileInfo& file) { return file.modified_millis >= older_than_millis; });
  if (table.services().dry_run) return files;
  std::set<std::string> ended;
  std::vector<std::string> foreign;
  for (const FileInfo& file : files) {
    if (const std::string_view mark = FindJobMark(FileNameOf(file.path)); mark.empty()) {
      foreign.push_back(file.path);
    } else {
      ended.emplace(mark);
    }
  }
  CleanUpAfter(table, {ended.begin(), ended.end()});
  DeleteFiles(*table.storage(), foreign, table.context(), RequestWidth(table.location()));
  return files;
}

bool HasDeadJobAppended(const PaimonTable& table, const Jobs& jobs, std::int64_t first, std::int64_t last) {
  return !jobs.empty() &&
         std::ranges::any_of(table.history().Range(first, last), [&](const Snapshot& snapshot) {
           return snapshot.commit_kind == Snapshot::kAppend &&
                  std::ranges::contains(jobs, snapshot.commit_user) && HasDied(table, snapshot.commit_user);
         });
}

bool RepeatsInterruptedAppend(const PaimonTable& table, const Jobs& other_jobs,
                              const std::vector<Entry>& files) {
  Jobs dead;
  std::ranges::copy_if(other_jobs, std::back_inserter(dead),
                       [&](const std::string& job) { return HasDied(table, job); });
  const auto has_same_bytes = [&](const Entry* a, const Entry* b) {
    return HaveSameBytes(*table.storage(), {table.layout().PathOf(*a), a->size},
                         {table.layout().PathOf(*b), b->size});
  };
  for (const Snapshot& snapshot : FindAppends(table, dead)) {
    if (snapshot.fingerprint != table.Fingerprint()) continue;
    const Entries landed = table.manifests().Read(table.manifests().List(snapshot.delta));
    const bool is_alike = std::ranges::equal(landed, PointersTo(files), LooksAlike);
    // With a primary key, files hold sequence numbers, so a repeat never has the same bytes.
    const bool is_same = is_alike && !table.layout().has_key() &&
                         std::ranges::equal(landed, PointersTo(files), has_same_bytes);
    if (!is_same && snapshot.fingerprint.empty() && (!is_alike || !table.layout().has_key())) continue;

    CleanUpAfter(table, {snapshot.commit_user});
    SettleMarkers(table, snapshot.commit_user);
    table.storage()->Delete(HeartbeatPath(table, snapshot.commit_user));
    if (!is_same) FailAsRepeat(table);
    return true;
  }
  return false;
}

void PaimonTable::Recover(const Recovery& request) const {
  const Jobs marking_jobs = ListJobsWithPendingMarkers(*this);
  std::optional<Job> job;
  const Sweep sweep(
      *this, {location()}, [&] { return request.dry_run ? nullptr : &job.emplace(*this); }, request);
  Jobs dead = sweep.dead_jobs();
  for (const std::string& marking_job : marking_jobs) {
    if (!std::ranges::contains(dead, marking_job) && !storage()->Stat(HeartbeatPath(*this, marking_job)))
      dead.push_back(marking_job);
  }

  CleanUpAfter(*this, dead, request);
  for (const Snapshot& snapshot : FindAppends(*this, dead))
    request.report("finish", Format("snapshot {}, whose job died; its rows are published", snapshot.id));
  // A commit id hides which job made a snapshot, so any dead job may owe a compaction.
  if (!dead.empty() && !request.dry_run && OwesCompaction(layout_) && !options().Flag(option::kWriteOnly)) {
    Committer committer(*this);
    paimon::Compact(*this, committer, {PartitionPattern()}, Compaction::kIfDue);
  }
  for (const std::string& marking_job : marking_jobs) {
    if (!std::ranges::contains(dead, marking_job)) continue;
    const std::string what =
        request.dry_run ? "the markers" : Counted(SettleMarkers(*this, marking_job), "marker");
    request.report("finish", Format("{} that the dead job {} owed", what, MarkOfJob(marking_job)));
  }
  sweep.Run();
}

bool PaimonTable::Revoke(const std::string& job) const {
  CleanUpAfter(*this, {job});
  return true;
}

std::vector<std::string> PaimonTable::StagingPlaces() const { return {StagingPlaceOf(location())}; }

}  // namespace lochan::paimon

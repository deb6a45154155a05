// An Iceberg commit is a single step, so there is never an open commit to finish. A dead job leaves only
// files that no metadata names.

#include "table/iceberg/maintain/recover.h"

#include "base/format.h"
#include "storage/path.h"
#include "table/iceberg/maintain/reachable.h"
#include "table/iceberg/write/snapshot_update.h"
#include "table/job/sweep.h"
#include "table/snapshot/orphans.h"

namespace lochan::iceberg {

bool IsNamedByJob(std::string_view path) {
  const std::string_view name = FileNameOf(path);
  const std::string_view mark = FindJobMark(name);
  return !mark.empty() && (name.starts_with(mark) || (name.starts_with("snap-") && name.ends_with(".avro")) ||
                           IsMetadataFile(name));
}

// A commit sees the definition that it builds on. But a service takes it even if the table's properties have
// changed since, as long as its branch has not. So each branch gets an empty snapshot.
void IcebergTable::FenceWriters() const {
  if (!services().catalog.metadata) return;
  const std::shared_ptr<const LocatedTable> head = MakeMetadataStore(*this)->ReadHead();
  std::set<std::string> branches = std::ranges::to<std::set>(head->metadata().branches | std::views::keys);
  branches.insert(kMainBranch);
  for (const std::string& name : branches) {
    const std::shared_ptr<const IcebergTable> table = Of(definition(), *head, {.branch = name}, services());
    Committer committer(*table);
    committer.Commit([&](const LocatedTable& now) -> std::optional<Updates> {
      if (name != kMainBranch && !now.metadata().branches.contains(name)) return std::nullopt;
      return BuildSnapshot(
          committer, now, name,
          {.purpose = SnapshotUpdate::Purpose::kFence, .notes = {{summary_key::kOperation, "FENCE"}}});
    });
  }
}

void CleanUpAfter(const IcebergTable& table, const std::vector<std::string>& jobs, const Recovery& request) {
  const auto names_in_use = [&] {
    std::unordered_set<std::string> names;
    for (const std::string& path : FilesInUse(table, *MakeMetadataStore(table)->ReadHead()))
      names.emplace(FileNameOf(path));
    return names;
  };
  // A new commit makes any commit in flight fail, because its base metadata file is no longer current. A REST
  // catalog applies a commit to whatever is current, so it needs another fence.
  const auto fence = [&] {
    if (table.services().catalog.metadata) return table.FenceWriters();
    Committer(table).Commit([](const LocatedTable& /*head*/) { return Updates(); });
  };
  DeleteOrphans(table, {IsNamedByJob, names_in_use, fence}, jobs, request);
}

void IcebergTable::Recover(const Recovery& request) const {
  // A copy has the original's heartbeats, and none of its own.
  if (located_->is_moved()) return;
  std::optional<Job> job;
  const Sweep sweep(
      *this, {location()}, [&] { return request.dry_run ? nullptr : &job.emplace(*this); }, request);
  CleanUpAfter(*this, sweep.dead_jobs(), request);
  for (const Snapshot& snapshot : metadata().snapshots | std::views::values) {
    if (std::ranges::contains(sweep.dead_jobs(), snapshot.Summary(summary_key::kJob)))
      request.report("finish", Format("snapshot {}, whose job died; its rows are published", snapshot.id));
  }
  sweep.Run();
}

bool IcebergTable::Revoke(const std::string& job) const {
  CleanUpAfter(*this, {job});
  return true;
}

}  // namespace lochan::iceberg

// The table's history: listing it, telling its changes, and going back in it.

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "table/iceberg/write/write.h"
#include "table/snapshot/garbage.h"

namespace lochan::iceberg {
namespace {

// A snapshot's becoming the newest of a branch.
struct Step {
  const Snapshot* snapshot;
  std::int64_t millis;
  bool is_return = false;  // It had been the newest before, and another engine has rolled back to it.
};

// Oldest first. The main branch's log has the snapshots that a restore has left behind, but not those that a
// fast-forward has passed; and the ancestry has only the latter.
std::vector<Step> TimelineOf(const IcebergTable& table) {
  const Metadata& metadata = table.metadata();
  std::vector<Step> steps;
  std::set<const Snapshot*> seen;
  const auto reach = [&](const Snapshot* snapshot, std::int64_t millis) {
    if (snapshot == nullptr || (!steps.empty() && steps.back().snapshot == snapshot)) return;
    const auto start = std::ssize(steps);
    steps.push_back({snapshot, millis, !seen.insert(snapshot).second});
    for (const Snapshot* parent = metadata.Find(snapshot->parent_id);
         parent != nullptr && seen.insert(parent).second; parent = metadata.Find(parent->parent_id))
      steps.push_back({parent, parent->timestamp_millis});
    std::reverse(steps.begin() + start, steps.end());
  };
  for (const auto& [millis, id] : metadata.history) {
    if (!table.branch()) reach(metadata.Find(id), millis);
  }
  if (table.snapshot() != nullptr) reach(table.snapshot(), table.snapshot()->timestamp_millis);
  return steps;
}

// The data files that only one of two snapshots has, or that have other deletes in each.
struct Difference {
  PlannedFiles removed;
  PlannedFiles added;
};

Difference DifferenceOf(const IcebergTable& table, const Snapshot* before, const Snapshot* after) {
  std::array sides = {table.manifests().List(before), table.manifests().List(after)};
  const auto paths = [&](std::size_t side, bool of_deletes) {
    std::set<std::string> found;
    for (const Manifest& manifest : sides[side]) {
      if (manifest.holds_deletes == of_deletes) found.insert(manifest.path);
    }
    return found;
  };
  // With the same deletes, a manifest that both have gives the same rows.
  if (paths(0, true) == paths(1, true)) {
    const std::array data = {paths(0, false), paths(1, false)};
    for (std::size_t side = 0; side < 2; ++side)
      std::erase_if(sides[side],
                    [&](const Manifest& manifest) { return data[1 - side].contains(manifest.path); });
  }
  const std::array files = {PlanFiles(table.manifests(), sides[0], table.schema().fields, {}),
                            PlanFiles(table.manifests(), sides[1], table.schema().fields, {})};
  const auto identity = [&](std::size_t side, const Task& task) {
    std::set<std::string> deletes;
    for (const std::uint32_t number : task.deletes)
      deletes.insert(IdentityOfDeletes(files[side].deletes[number], files[side].delete_details[number]));
    return std::pair(task.file.path, std::move(deletes));
  };
  const auto only_in = [&](std::size_t side) {
    const auto others = std::ranges::to<std::set>(files[1 - side].tasks |
                                                  std::views::transform(std::bind_front(identity, 1 - side)));
    return files[side].Where([&](const Task& task) { return !others.contains(identity(side, task)); });
  };
  return {only_in(0), only_in(1)};
}

std::vector<std::string> NamesOf(const Metadata& table, const std::map<std::int32_t, PartitionSet>& by_spec) {
  std::vector<std::string> names;
  for (const auto& [spec, partitions] : by_spec) {
    for (const Partition& values : partitions) {
      if (std::string name = table.Spec(spec).Display(values); !name.empty())
        names.push_back(std::move(name));
    }
  }
  return names;
}

// Another engine's summary counts the rows of whole files, which is right only if no delete file is involved.
void CountRows(const Snapshot& snapshot, HistoryEntry& entry) {
  const std::string operation = snapshot.Summary("operation");
  const bool is_restore = snapshot.Summary(summary_key::kOperation) == "RESTORE";
  if (operation == "replace" && !is_restore) {
    entry.rows_added = entry.rows_removed = 0;
    return;
  }
  entry.rows_added = snapshot.Count(summary_key::kRowsAdded);
  entry.rows_removed = snapshot.Count(summary_key::kRowsRemoved);
  if (operation == "replace" || !snapshot.Count("total-records")) return;
  if (!entry.rows_added) entry.rows_added = snapshot.Count("added-records").value_or(0);
  if (!entry.rows_removed && !snapshot.Count("added-delete-files") && !snapshot.Count("removed-delete-files"))
    entry.rows_removed = snapshot.Count("deleted-records").value_or(0);
}

// The first step after `position` that gave the table other columns together with other rows. Another
// engine's REPLACE TABLE starts a new ancestry.
const Snapshot* FindReplacement(const std::vector<Step>& steps, std::size_t position, std::size_t end) {
  for (std::size_t i = position + 1; i < end; ++i) {
    const Snapshot& snapshot = *steps[i].snapshot;
    if (snapshot.schema_id != steps[i - 1].snapshot->schema_id &&
        (!snapshot.parent_id || !snapshot.Summary(summary_key::kNewColumns).empty()))
      return &snapshot;
  }
  return nullptr;
}

// The last position before `end` at which the snapshot became the newest.
std::optional<std::size_t> PositionOf(const std::vector<Step>& steps, std::int64_t id, std::size_t end) {
  while (end-- > 0) {
    if (steps[end].snapshot->id == id) return end;
  }
  return std::nullopt;
}

std::optional<std::int64_t> CountLiveRows(const PlannedFiles& files) {
  std::int64_t rows = 0;
  for (const Task& task : files.tasks) rows += task.rows;
  return files.deletes.empty() ? std::optional(rows) : std::nullopt;
}

// The partitions that the condition of a RESTORE chooses among those that differ. It narrows the difference
// to them.
PartitionSet ChoosePartitions(const IcebergTable& table, const RestoreRequest& request,
                              Difference& difference) {
  const auto keys_of = [&](const Task& task) {
    if (std::optional<Partition> keys = table.KeysOf(task.file)) return std::move(*keys);
    Fail(ErrorCode::kUnsupported,
         "{} has, or had then, files from before it was partitioned by {}, so only all of it can be "
         "restored. Leave out WHERE.",
         table.name(), Join(table.schema().partition_keys, ", "));
  };
  PartitionSet differing;
  for (const PlannedFiles* files : {&difference.removed, &difference.added})
    differing.merge(std::ranges::to<PartitionSet>(files->tasks | std::views::transform(keys_of)));
  PartitionSet chosen = request.choose(differing);
  for (PlannedFiles* files : {&difference.removed, &difference.added})
    *files = files->Where([&](const Task& task) { return chosen.contains(keys_of(task)); });
  return chosen;
}

// The old rows are written again. Were their files listed again, Java's expiry would delete them, since an
// ancestor of the new snapshot says that they are removed.
WriteSummary RestorePartitions(const IcebergTable& table, const Snapshot* target,
                               const PartitionSet& chosen) {
  std::vector<PartitionPattern> patterns;
  for (const Partition& values : chosen) patterns.emplace_back(values.begin(), values.end());
  Committer committer(table);
  return StageAndCommit(committer, {}, [&](JobFiles& output, SnapshotUpdate& update) {
    const PartitionSelection selection = PartitionSelection::Matching(table, patterns);
    PlannedFiles files = table.FilesOf(target, selection.filter());
    PositionsByFile of_others =
        selection.FindRows(files.Where([&](const Task& task) { return !table.KeysOf(task.file); }));
    for (const Task& task : files.tasks) {
      if (!table.KeysOf(task.file)) of_others[task.file.path].flip(0, task.rows);
    }
    std::erase_if(files.tasks, [&](const Task& task) {
      return selection.ShareOf(table.metadata(), task.file) == PartitionSelection::Share::kNone;
    });
    std::vector<int> columns = ColumnsToCopy(table);
    columns.resize(table.schema().fields.size());
    update.added =
        WriteNewRows(table, output, *ReadFiles(table, std::move(files), columns, std::move(of_others)));
    StageOverwrite(table, output, selection, update);
  });
}

}  // namespace

std::vector<HistoryEntry> IcebergTable::ListHistory(
    const std::function<bool(std::string_view column)>& is_needed) const {
  std::vector<Step> steps = TimelineOf(*this);
  std::ranges::reverse(steps);
  std::vector<HistoryEntry> entries;
  for (const auto& [snapshot, millis, is_return] : steps) {
    HistoryEntry& entry = entries.emplace_back(snapshot->id, millis, CommitNote{"ROLLBACK"});
    entry.is_restorable = true;
    if (is_return) continue;
    entry.note = {snapshot->Summary(summary_key::kOperation), snapshot->Summary(summary_key::kUser),
                  snapshot->Summary(summary_key::kStatement)};
    if (entry.note.operation.empty()) entry.note.operation = Upper(snapshot->Summary("operation"));
    entry.commit_id = CommitKeyOf(snapshot->Summary(summary_key::kCommitId));
    CountRows(*snapshot, entry);
  }
  for (std::size_t i = 0; i < steps.size() && is_needed("partitions"); ++i) {
    const Snapshot& snapshot = *steps[i].snapshot;
    std::map<std::int32_t, PartitionSet> partitions;
    IfStillThere([&] {
      if (i + 1 == steps.size() || snapshot.parent_id == steps[i + 1].snapshot->id) {
        manifests_.ForEachChange(snapshot, [&](const Entry& entry) {
          partitions[entry.file().spec_id].insert(entry.file().partition);
        });
        return;
      }
      const Difference difference = DifferenceOf(*this, steps[i + 1].snapshot, &snapshot);
      for (const PlannedFiles* files : {&difference.removed, &difference.added}) {
        for (const Task& task : files->tasks) partitions[task.file.spec_id].insert(task.file.partition);
      }
    });
    entries[i].partitions = NamesOf(metadata(), partitions);
  }
  return entries;
}

std::int64_t IcebergTable::ResolveVersion(const TableVersion& version) const {
  TableVersion wanted = version;
  if (version.as_of_millis) wanted.branch = branch();
  Metadata all = metadata();
  const Snapshot* found = all.Select(wanted).snapshot;
  if (found == nullptr) Fail(ErrorCode::kNotFound, "{} has no snapshot yet.", name());
  return found->id;
}

Versions::Past IcebergTable::PastAt(std::int64_t version) const {
  const std::vector<Step> steps = TimelineOf(*this);
  const std::optional<std::size_t> position = PositionOf(steps, version, steps.size());
  if (position && FindReplacement(steps, *position, steps.size()) != nullptr)
    return {Of(definition(), *located_, {.snapshot_id = version}, services()), true};
  return {std::make_shared<IcebergTable>(definition(), services(), located_, metadata().Find(version), "")};
}

// The whole table goes back as in Iceberg's own rollback, so that no file is copied; but by a new snapshot,
// so that the history says who did it.
WriteSummary IcebergTable::RestoreFiles(const RestoreRequest& request) const {
  CheckWritable();
  const Snapshot* target = metadata().Find(request.version);
  Difference difference = DifferenceOf(*this, snapshot_, target);
  const PartitionSet chosen =
      request.has_condition ? ChoosePartitions(*this, request, difference) : PartitionSet();
  WriteSummary summary{name()};
  if (difference.removed.tasks.empty() && difference.added.tasks.empty()) return summary;

  const std::optional<std::int64_t> restored_rows = CountLiveRows(difference.added);
  const std::optional<std::int64_t> removed_rows = CountLiveRows(difference.removed);
  if (!services().dry_run && request.has_condition) {
    summary = RestorePartitions(*this, target, chosen);
  } else if (!services().dry_run) {
    SnapshotUpdate update{.purpose = SnapshotUpdate::Purpose::kRollBack, .parent = request.version};
    if (restored_rows && removed_rows)
      update.notes = {{summary_key::kRowsAdded, std::to_string(*restored_rows)},
                      {summary_key::kRowsRemoved, std::to_string(*removed_rows)}};
    Committer committer(*this);
    summary = CommitSnapshot(committer, update);
  }
  if (summary.landed_before) return summary;

  std::map<std::int32_t, PartitionSet> partitions;
  for (const PlannedFiles* files : {&difference.removed, &difference.added}) {
    for (const Task& task : files->tasks) partitions[task.file.spec_id].insert(task.file.partition);
  }
  summary.partitions = NamesOf(metadata(), partitions);
  if (request.has_condition && !services().dry_run) return summary;
  for (const Task& task : difference.added.tasks) {
    summary.rows += task.rows;
    summary.bytes += task.location.size;
  }
  summary.files = std::ssize(difference.added.tasks);
  summary.deleted_files = std::ssize(difference.removed.tasks);
  summary.deleted_rows = removed_rows;
  return summary;
}

std::vector<VersionDelta> IcebergTable::DeltasBetween(std::int64_t from,
                                                      std::optional<std::int64_t> to) const {
  const std::vector<Step> steps = TimelineOf(*this);
  const auto require = [&](std::int64_t id, std::size_t end) {
    if (const std::optional<std::size_t> position = PositionOf(steps, id, end)) return *position;
    if (PositionOf(steps, id, steps.size()))
      Fail(ErrorCode::kInvalidArgument,
           "table_changes takes the version before the first change, and then a later one.");
    Fail(
        ErrorCode::kNotFound,
        "{} has no version {} in its history; it may have expired. DESCRIBE HISTORY lists those that it has.",
        name(), id);
  };
  const std::size_t end = to ? require(*to, steps.size()) + 1 : steps.size();
  const std::size_t begin = from == 0 ? 0 : require(from, end) + 1;
  if (from == 0 && !steps.empty() && steps[0].snapshot->parent_id) {
    Fail(ErrorCode::kNotFound,
         "The first snapshots of {} have expired, so its changes cannot be told from the start. Start from "
         "version {}.",
         name(), steps[0].snapshot->id);
  }
  if (const Snapshot* replacement =
          FindReplacement(steps, std::max<std::size_t>(begin, 1) - 1, steps.size())) {
    Fail(ErrorCode::kUnsupported,
         "Cannot tell the changes of {0} across commit {1}, which gave it other columns. Start from version "
         "{1}.",
         name(), replacement->id);
  }

  const auto planner = [this](PlannedFiles files) -> VersionDelta::Planner {
    if (files.tasks.empty()) return nullptr;
    return [this, shared = std::make_shared<const PlannedFiles>(std::move(files))](const ScanFilter& filter) {
      return std::make_unique<FilesPlan>(*this, shared, filter.filter);
    };
  };
  std::vector<VersionDelta> deltas;
  for (std::size_t i = begin; i < end; ++i) {
    const Snapshot* before = i > 0 ? steps[i - 1].snapshot : nullptr;
    const Snapshot& snapshot = *steps[i].snapshot;
    if (before != nullptr && snapshot.parent_id == before->id && snapshot.Summary("operation") == "replace")
      continue;
    Difference difference = DifferenceOf(*this, before, &snapshot);
    deltas.push_back(
        {snapshot.id, planner(std::move(difference.removed)), planner(std::move(difference.added))});
  }
  return deltas;
}

}  // namespace lochan::iceberg

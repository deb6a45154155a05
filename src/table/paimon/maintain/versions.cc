#include <ranges>
#include <unordered_set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/history_options.h"
#include "storage/stores.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/read/file_locator.h"
#include "table/paimon/read/merge_reader.h"
#include "table/paimon/type_changes.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/modes.h"
#include "table/paimon/write/receipts.h"
#include "table/snapshot/garbage.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

struct FileChanges {
  Entries removed;
  Entries added;
};

FileChanges ChangesOf(const PaimonTable& table, const Snapshot& snapshot) {
  FileChanges changes;
  for (const Entry* file : table.manifests().Read(table.manifests().List(snapshot.delta)))
    (file->deletes ? changes.removed : changes.added).push_back(file);
  return changes;
}

PartitionSet PartitionsOf(const PaimonTable& table, const FileChanges& changes) {
  PartitionSet partitions = table.PartitionsOf(changes.removed);
  partitions.merge(table.PartitionsOf(changes.added));
  return partitions;
}

// A tag keeps its snapshot past expiry.
Snapshot RequireSnapshot(const History& history, std::int64_t id) {
  if (std::optional<Snapshot> snapshot = history.Find(id); snapshot && id >= history.Earliest().value().id)
    return std::move(*snapshot);
  for (const Snapshot& tagged : history.Tags() | std::views::values) {
    if (tagged.id == id) return tagged;
  }
  return history.Require(id);
}

// The last schema that the snapshot's rows had, before a CREATE OR REPLACE gave the table other columns.
const StoredSchema& LastSchemaFor(const PaimonTable& table, const Snapshot& snapshot) {
  const auto replaced_at = [&](std::int64_t id) {
    return table.history().Schema(id).schema.options.Number(option::kColumnsVersion);
  };
  std::int64_t id = snapshot.schema_id;
  while (id < table.stored_schema().id && replaced_at(id + 1) <= snapshot.id) ++id;
  return table.history().Schema(id);
}

void CountRows(const PaimonTable& table, const Snapshot& snapshot, const FileChanges& changes,
               HistoryEntry& entry) {
  if (snapshot.commit_kind == Snapshot::kCompact) {
    entry.rows_added = entry.rows_removed = 0;
    return;
  }
  entry.rows_added =
      snapshot.note.rows_added ? snapshot.note.rows_added : CountNewRows(changes.added, table.layout());
  entry.rows_removed = snapshot.note.rows_removed;
  // A new row may replace one with its key, which only reading both would tell.
  if (!entry.rows_removed && (!table.layout().has_key() || snapshot.commit_kind != Snapshot::kAppend))
    entry.rows_removed = CountLiveRows(changes.removed, table.layout());
}

// In a table with a key, a file changes the rows of all the files whose keys overlap its own. This gives
// those files as they were before the snapshot, and after it.
FileChanges WithOverlappingFiles(const PaimonTable& table, const std::optional<Snapshot>& previous,
                                 const Snapshot& snapshot, const FileChanges& changes) {
  std::unordered_set<std::string> changed;
  for (const Entries* files : {&changes.removed, &changes.added}) {
    for (const Entry* file : *files) changed.insert(file->name);
  }
  std::vector<PartitionPattern> patterns;
  for (const Partition& values : PartitionsOf(table, changes))
    patterns.emplace_back(values.begin(), values.end());
  FileChanges states{table.Files(previous, patterns), table.Files(snapshot, patterns)};

  std::map<Bucket, std::vector<DataFile>> buckets;
  for (const Entries* files : {&states.removed, &states.added}) {
    for (const Entry* file : *files) {
      if (file->bucket.number != kPostponedBucket) buckets[file->bucket].push_back({file});
    }
  }
  std::unordered_set<std::string> concerned;
  for (std::vector<DataFile>& files : buckets | std::views::values) {
    for (const Section& section : SplitIntoSections(std::move(files), table.layout())) {
      auto names = section.runs | std::views::join |
                   std::views::transform([](const DataFile& file) { return file.entry->name; });
      if (std::ranges::any_of(names, [&](const std::string& name) { return changed.contains(name); }))
        std::ranges::copy(names, std::inserter(concerned, concerned.end()));
    }
  }
  for (Entries* files : {&states.removed, &states.added})
    std::erase_if(*files, [&](const Entry* file) { return !concerned.contains(file->name); });
  return states;
}

}  // namespace

std::vector<HistoryEntry> PaimonTable::ListHistory(
    const std::function<bool(std::string_view column)>& is_needed) const {
  const std::optional<Snapshot> first = history_->Earliest();
  if (!first) return {};
  const std::vector<Snapshot> snapshots = history_->Range(first->id, Pinned().value().id);
  const bool reads_manifests =
      is_needed("partitions") || is_needed("rows_added") || is_needed("rows_removed");
  ForEach(context(), RequestWidth(location()), reads_manifests ? snapshots.size() : 0,
          [&](std::size_t i) { IfStillThere([&] { manifests_.List(snapshots[i].delta); }); });

  std::vector<HistoryEntry> entries;
  for (const Snapshot& snapshot : snapshots | std::views::reverse) {
    const Snapshot::Note& note = snapshot.note;
    const std::string commit_id = CommitIdOf(snapshot);
    HistoryEntry entry{snapshot.id,
                       snapshot.time_millis,
                       {note.operation, note.user, note.statement},
                       CommitKeyOf(commit_id)};
    if (note.operation.empty()) entry.note.operation = snapshot.commit_kind;
    if (note.user.empty() && commit_id.empty() && FindJobMark(snapshot.commit_user).empty())
      entry.note.user = snapshot.commit_user;
    // A snapshot that expires meanwhile is left out.
    IfStillThere([&] {
      if (reads_manifests) {
        const FileChanges changes = ChangesOf(*this, snapshot);
        PartitionSet partitions = paimon::PartitionsOf(*this, changes);
        if (deletes_by_position() && snapshot.commit_kind == Snapshot::kOverwrite)
          partitions.merge(
              PartitionsOf(FilesWithOtherVectors(*this, history_->Find(snapshot.id - 1), snapshot)));
        for (const Partition& values : partitions) {
          if (!values.empty()) entry.partitions.push_back(names().Display(values));
        }
        CountRows(*this, snapshot, changes, entry);
      }
      entries.emplace_back(std::move(entry)).is_restorable = true;
    });
  }
  return entries;
}

std::int64_t PaimonTable::ResolveVersion(const TableVersion& version) const {
  return Choose(*history_, version).value().id;
}

Versions::Past PaimonTable::PastAt(std::int64_t version) const {
  Snapshot snapshot = RequireSnapshot(*history_, version);
  const bool has_other_columns = version < schema().options.Number(option::kColumnsVersion);
  const StoredSchema& stored = has_other_columns ? LastSchemaFor(*this, snapshot) : stored_;
  TableDefinition past = definition();
  past.schema = stored.schema;
  return {std::make_shared<PaimonTable>(std::move(past), stored, history_, std::move(snapshot), services(),
                                        new_commit_),
          has_other_columns};
}

WriteSummary PaimonTable::RestoreFiles(const RestoreRequest& request) const {
  CheckWritable(stored_, name());
  const Snapshot target = RequireSnapshot(*history_, request.version);
  WriteSummary summary{name()};
  Rollback rollback = FindRollback(*this, Current(), target, request.choose);
  if (!services().dry_run) {
    Committed committed;
    Timed(summary.phases, "commit", [&] { committed = RollBack(*this, target, request.choose); });
    if (!committed.snapshot) return {name(), committed.landed_before};
    summary.version = summary.snapshot_id = committed.snapshot->id;
    summary.attempts = committed.attempts;
    rollback.removed = std::move(committed.replaced);
  }
  PartitionSet partitions = paimon::PartitionsOf(*this, {rollback.removed, rollback.restored});
  partitions.merge(PartitionsOf(rollback.revised));
  for (const Partition& values : partitions) {
    if (!values.empty()) summary.partitions.push_back(names().Display(values));
  }
  for (const Entry* file : rollback.restored) {
    summary.rows += file->rows;
    summary.bytes += file->size;
  }
  summary.files = std::ssize(rollback.restored);
  summary.deleted_files = std::ssize(rollback.removed);
  summary.deleted_rows = CountLiveRows(rollback.removed, layout_);
  return summary;
}

std::vector<VersionDelta> PaimonTable::DeltasBetween(std::int64_t from,
                                                     std::optional<std::int64_t> to) const {
  const std::int64_t last = to.value_or(std::max(Pinned().value_or(Snapshot()).id, from));
  std::optional<Snapshot> previous;
  if (from > 0) previous = history_->Require(from);
  if (last == from) return {};
  if (from < schema().options.Number(option::kColumnsVersion)) {
    Fail(ErrorCode::kUnsupported,
         "Cannot tell the changes of {0} across commit {1}, which gave it other columns. Start from version "
         "{1}.",
         name(), schema().options.Number(option::kColumnsVersion));
  }
  history_->Require(last);
  const std::vector<Snapshot> snapshots = history_->Range(history_->Require(from + 1).id, last);
  if (std::ssize(snapshots) != last - from) history_->Require(from + 1);

  const auto planner = [this](const Snapshot& snapshot, Entries files) -> VersionDelta::Planner {
    if (files.empty()) return nullptr;
    return [this, snapshot, files = std::move(files)](const ScanFilter& filter) {
      CheckFilesFitTypes(*this, snapshot, files);
      return PlanFiles(snapshot, files, filter);
    };
  };
  std::vector<VersionDelta> deltas;
  for (const Snapshot& snapshot : snapshots) {
    if (snapshot.commit_kind != Snapshot::kCompact || layout_.may_hide_files()) {
      FileChanges changes = ChangesOf(*this, snapshot);
      for (const Entry* file : FilesWithOtherVectors(*this, previous, snapshot)) {
        changes.removed.push_back(file);
        changes.added.push_back(file);
      }
      if (layout_.has_key()) changes = WithOverlappingFiles(*this, previous, snapshot, changes);
      deltas.push_back({snapshot.id, planner(previous.value_or(snapshot), std::move(changes.removed)),
                        planner(snapshot, std::move(changes.added))});
    }
    previous = snapshot;
  }
  return deltas;
}

}  // namespace lochan::paimon

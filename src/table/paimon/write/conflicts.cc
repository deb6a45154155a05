#include "table/paimon/write/conflicts.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/history_options.h"
#include "options/paimon_options.h"
#include "schema/constraints.h"
#include "storage/stores.h"
#include "table/paimon/alter.h"
#include "table/paimon/features.h"
#include "table/paimon/metadata/stats.h"
#include "table/paimon/read/file_locator.h"
#include "table/paimon/read/merge_reader.h"
#include "table/paimon/type_changes.h"

namespace lochan::paimon {
namespace {

[[noreturn]] void Conflict(const PaimonTable& table, std::string_view what) {
  Fail(ErrorCode::kConflict, "Another job {} {} meanwhile. Run the statement again.", what, table.name());
}

// Whether a change to `file` may affect the rows that `read` selects. Only partition keys and primary keys
// can rule that out: a new row replaces an old row whose other columns may have had any values.
bool MayConcern(const PaimonTable& table, const ScanFilter& read, const Entry& file) {
  const Layout& layout = table.layout();
  const Partition partition = layout.PartitionOf(file.bucket);
  const auto bounds = [&](int column) {
    const std::size_t level = std::ranges::find(table.key_columns(), column) - table.key_columns().begin();
    if (level < partition.size()) return Bounds::Exactly(partition[level]);
    const std::size_t key = std::ranges::find(layout.key_columns, column) - layout.key_columns.begin();
    const bool has_stats = key < layout.key_fields.size() && !layout.key_fields[key].type.is_timestamp();
    return has_stats ? BoundsOf(file.key_stats, key, layout.key_fields[key].type, file.rows) : Bounds();
  };
  return read.filter.MayMatch(bounds) && (!read.may_contain || read.may_contain(partition));
}

// The files through which a snapshot changes the rows that a writer sees.
Entries FilesThatChangeRows(const PaimonTable& table, const std::optional<Snapshot>& previous,
                            const Snapshot& snapshot) {
  const Layout& layout = table.layout();
  // A compaction changes no rows, except that it brings up those of a first-row table, and places postponed
  // ones.
  const bool compacts =
      snapshot.commit_kind == Snapshot::kCompact && (!layout.hides_level_0 || layout.has_vectors);
  if (compacts && layout.bucket_mode != BucketMode::kPostponed) return {};
  Entries files = table.manifests().Read(table.manifests().List(snapshot.delta));
  const bool has_postponed =
      std::erase_if(files, [](const Entry* file) { return file->bucket.number == kPostponedBucket; }) > 0;
  if (compacts && !has_postponed) return {};
  // With a key, an append changes no vector.
  if (!layout.has_key() || snapshot.commit_kind == Snapshot::kOverwrite)
    std::ranges::copy(FilesWithOtherVectors(table, previous, snapshot), std::back_inserter(files));
  return files;
}

// The files above level 0 in the buckets that are compacted.
std::set<std::string> OlderRuns(const PaimonTable& table, const std::optional<Snapshot>& snapshot,
                                const std::vector<Entry>& changes) {
  std::set<Bucket> buckets;
  for (const Entry& change : changes) buckets.insert(change.bucket);
  std::set<std::string> identities;
  for (const Entry* file : table.Files(snapshot, PatternsOf(table.layout(), changes))) {
    if (file->level > 0 && buckets.contains(file->bucket)) identities.insert(file->Identity());
  }
  return identities;
}

}  // namespace

void CheckReadsAreCurrent(const PaimonTable& table, const std::optional<Snapshot>& head) {
  const std::shared_ptr<Pin> pin = table.PinOf(table.history());
  const std::scoped_lock lock(pin->mutex);
  if (pin->filters.empty()) return;
  const auto fail = [&] { table.FailOutdated("changed what this statement read of"); };
  const std::int64_t pinned = pin->version.value();
  if (!head) {
    if (pinned != 0) fail();
    return;
  }

  const std::int64_t first = std::max<std::int64_t>(pinned, 1);
  const std::vector<Snapshot> since =
      head->id == first ? std::vector{*head} : table.history().Range(first, head->id);
  // The snapshot that the statement read may have expired, or been undone by another engine's rollback. Then
  // the changes since cannot be traced, which counts as a conflict.
  if (since.empty() || std::ssize(since) != head->id - first + 1 ||
      (pinned > 0 && since[0].delta.name != Snapshot::Parse(pin->snapshot).delta.name))
    fail();
  std::optional<Snapshot> previous;
  for (const Snapshot& snapshot : since) {
    const std::optional<Snapshot> before = std::exchange(previous, snapshot);
    if (snapshot.id == pinned) continue;
    for (const Entry* file : FilesThatChangeRows(table, before, snapshot)) {
      if (std::ranges::any_of(pin->filters,
                              [&](const ScanFilter& read) { return MayConcern(table, read, *file); }))
        fail();
    }
  }
}

void CheckIsSameTable(const PaimonTable& table) {
  const StoredSchema& own = table.stored_schema();
  if (table.storage()->ReadAll(table.history().SchemaPath(own.id)) != own.text) Conflict(table, "dropped");
}

std::int64_t NewestCompatibleSchema(const PaimonTable& table) {
  if (table.services().create) {
    if (table.storage()->Stat(table.history().SchemaPath(0)) || table.history().Latest())
      Fail(ErrorCode::kAlreadyExists, "Another job created {} while the query ran.", table.name());
    return 0;
  }

  const History& history = table.history();
  const StoredSchema& own = table.stored_schema();
  CheckIsSameTable(table);
  std::int64_t id = own.id;
  while (history.storage().Stat(history.SchemaPath(id + 1))) ++id;
  if (id == own.id) return id;

  const StoredSchema& newest = history.Schema(id);
  if (newest.schema.options.Number(option::kBucket) != table.layout().buckets)
    table.FailOutdated("changed the buckets of");
  // Rows that the statement read under the old schema lack the new columns, which other writers may have
  // filled since.
  const std::shared_ptr<Pin> pin = table.PinOf(history);
  const std::scoped_lock lock(pin->mutex);
  if (!FindLayoutChange(own.schema, newest.schema).empty() ||
      ConstraintsOf(own.schema) != ConstraintsOf(newest.schema) ||
      HasNarrowedColumn(own.schema, newest.schema) ||
      Layout(newest.schema, "").changelog != table.layout().changelog ||
      own.schema.options.Number(option::kColumnsVersion) !=
          newest.schema.options.Number(option::kColumnsVersion) ||
      (!pin->filters.empty() && newest.schema.ToJson()["fields"] != own.schema.ToJson()["fields"]))
    table.FailOutdated("altered");
  CheckWritable(newest, table.name());
  return id;
}

void CheckCompaction(const PaimonTable& table, const std::optional<Snapshot>& read,
                     const std::optional<Snapshot>& head, const std::vector<Entry>& changes) {
  const Layout& layout = table.layout();
  if ((layout.compacts_by_lookup || layout.changelog == Changelog::kFullCompaction) &&
      OlderRuns(table, read, changes) != OlderRuns(table, head, changes))
    Conflict(table, "compacted the same buckets of");
  if (HasOtherBucketCounts(table, head, changes)) Conflict(table, "chose the buckets of");
  const FileLocator before(table, read);
  const FileLocator now(table, head);
  for (const Entry& change : changes) {
    if (change.deletes && !before.DeletesSameRows(change.name, now))
      Conflict(table, "deleted rows in the same files of");
  }

  std::unordered_map<std::string, const Entry*> live;
  for (const Entry* file : table.Files(head, PatternsOf(table.layout(), changes)))
    live.emplace(file->Identity(), file);
  for (const Entry& change : changes) {
    const bool applies =
        change.deletes ? live.erase(change.Identity()) > 0 : live.emplace(change.Identity(), &change).second;
    if (!applies) Conflict(table, "compacted or replaced the same files of");
  }

  // Above level 0, no two files of one bucket and level may overlap.
  std::map<std::pair<Bucket, std::int32_t>, std::vector<DataFile>> levels;
  for (const auto& [identity, file] : live) {
    if (file->level > 0 && table.layout().has_key()) levels[{file->bucket, file->level}].push_back({file});
  }
  for (const auto& [level, files] : levels) {
    if (SplitIntoSections(files, table.layout()).size() < files.size())
      Conflict(table, "compacted the same keys of");
  }
}

bool AddsWhatWasDeleted(const PaimonTable& table, std::vector<Manifest> manifests,
                        const std::vector<Entry>& changes) {
  std::unordered_set<std::string> deleted_names;
  std::unordered_set<std::string> moved;
  for (const Entry& change : changes) {
    if (change.deletes) deleted_names.insert(change.name);
    if (!change.deletes && deleted_names.contains(change.name)) moved.insert(change.Identity());
  }
  std::erase_if(manifests,
                [&](const Manifest& manifest) { return moved.empty() || manifest.deleted_files == 0; });
  return std::ranges::any_of(table.manifests().Read(manifests), [&](const Entry* entry) {
    return entry->deletes && moved.contains(entry->Identity());
  });
}

void CheckAddedFilesExist(const PaimonTable& table, const Entries& changes) {
  ForEach(table.context(), RequestWidth(table.location()), changes.size(), [&](std::size_t i) {
    const std::string path = table.layout().PathOf(*changes[i]);
    if (!changes[i]->deletes && !table.storage()->Stat(path))
      Fail(ErrorCode::kNotFound, "{} is gone, so its snapshot is expiring. Choose a newer one.", path);
  });
}

bool HasOtherBucketCounts(const PaimonTable& table, const std::optional<Snapshot>& head,
                          const std::vector<Entry>& files) {
  if (table.layout().bucket_mode != BucketMode::kPostponed) return false;
  std::map<std::string_view, std::int32_t> totals;
  for (const Entry& file : files) {
    if (!file.deletes) totals[file.bucket.partition] = file.total_buckets;
  }
  return std::ranges::any_of(table.Files(head, PatternsOf(table.layout(), files)), [&](const Entry* file) {
    const auto own = totals.find(file->bucket.partition);
    return file->bucket.number >= 0 && own != totals.end() && own->second != file->total_buckets;
  });
}

}  // namespace lochan::paimon

#include "table/paimon/conflicts.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/errors.h"
#include "base/paimon_options.h"
#include "base/task_window.h"
#include "table/paimon/features.h"
#include "table/paimon/merge_reader.h"

namespace lochan::paimon {
namespace {

[[noreturn]] void Conflict(const PaimonTable& table, std::string_view what) {
  Fail(ErrorCode::kConflict, "Another job {} {} meanwhile. Run the statement again.", what, table.name());
}

}  // namespace

std::int64_t NewestCompatibleSchema(const PaimonTable& table) {
  const History& history = table.history();
  const StoredSchema& own = table.stored_schema();
  if (history.storage().ReadAll(history.SchemaPath(own.id)) != own.text) Conflict(table, "dropped");
  std::int64_t id = own.id;
  while (history.storage().Stat(history.SchemaPath(id + 1))) ++id;
  if (id == own.id) return id;
  const StoredSchema& newest = history.Schema(id);
  if (newest.schema.options.Number(option::kBucket) != table.layout().buckets)
    Conflict(table, "changed the buckets of");
  CheckWritable(newest, table.name());
  return id;
}

void CheckCompaction(const PaimonTable& table, const std::optional<Snapshot>& head,
                     const std::vector<Entry>& changes) {
  if (head) CheckHasNoIndex(table, *head);
  std::unordered_map<std::string, const Entry*> live;
  for (const Entry* file : table.Files(head, PatternsOf(table.layout(), changes)))
    live.emplace(file->Identity(), file);
  for (const Entry& change : changes) {
    if (change.deletes ? live.erase(change.Identity()) == 0
                       : !live.emplace(change.Identity(), &change).second)
      Conflict(table, "compacted or replaced the same files of");
  }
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
  ForEach(table.context(), MetadataWidth(table.location()), changes.size(), [&](std::size_t i) {
    const std::string path = table.layout().PathOf(*changes[i]);
    if (!changes[i]->deletes && !table.storage()->Stat(path))
      Fail(ErrorCode::kNotFound, "{} is gone, so its snapshot is expiring. Choose a newer one.", path);
  });
}

void CheckHasNoIndex(const PaimonTable& table, const Snapshot& head) {
  if (table.manifests().IndexFiles(head).empty()) return;
  Fail(ErrorCode::kUnsupported,
       "{} has index files, which lochan cannot keep up to date, so it can only append. Use Flink or Spark.",
       table.name());
}

}  // namespace lochan::paimon

#include "table/paimon/write/modes.h"

#include <set>
#include <unordered_set>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "table/change/row_ids.h"
#include "table/paimon/read/file_locator.h"
#include "table/paimon/read/merge_engine.h"

namespace lochan::paimon {
namespace {

bool ChangesRows(const WriteMode& mode) {
  using enum WriteMode::Kind;
  return mode.kind == kDelete || mode.kind == kReplaceByKey || mode.kind == kRewrite;
}

Entries Without(Entries files, const Entries& others) {
  std::unordered_set<std::string> identities;
  for (const Entry* other : others) identities.insert(other->Identity());
  std::erase_if(files, [&](const Entry* file) { return identities.contains(file->Identity()); });
  return files;
}

void CheckCanDelete(const PaimonTable& table) {
  const Options& options = table.schema().options;
  if (MergeEngine::HonoursDeletes(options)) return;
  const std::string engine = options.Text(option::kMergeEngine);
  Fail(ErrorCode::kUnsupported, "No row can be deleted from {}, which sets '{}'. {}", table.name(),
       options.Flag(option::kIgnoreDelete) ? "ignore-delete" : "merge-engine' = '" + engine,
       options.Flag(option::kIgnoreDelete) || engine == "first-row"
           ? "TRUNCATE TABLE empties it, or whole partitions."
           : Format("Set '{}.remove-record-on-delete' when you create the table.", engine));
}

void CheckStoresRowsAsGiven(const PaimonTable& table) {
  const Options& options = table.schema().options;
  const bool deduplicates = MergeEngine::KindOf(options) == MergeEngine::Kind::kDeduplicate;
  if (deduplicates && !options.Has(option::kSequenceField)) return;
  const OptionInfo& cause = deduplicates ? option::kSequenceField : option::kMergeEngine;
  Fail(ErrorCode::kUnsupported,
       "{} sets '{}' = {}, so a changed row would be merged with the old one, and not stored as it is given. "
       "Use INSERT INTO to merge rows in that way.",
       table.name(), cause.key, QuoteString(options.Text(cause)));
}

}  // namespace

void CheckMode(const PaimonTable& table, const WriteMode& mode) {
  if (ChangesRows(mode) && table.schema().options.Has(option::kFallbackBranch)) {
    Fail(ErrorCode::kUnsupported,
         "{} sets '{}', so some of the rows that it shows are another branch's, and cannot be changed "
         "through it. Unset the option first, or use INSERT OVERWRITE.",
         table.name(), option::kFallbackBranch.key);
  }
  if (mode.keeps_rows && table.layout().buckets > 0) {
    Fail(ErrorCode::kUnsupported,
         "{} keeps its rows in the order {}, so it cannot be sorted. Leave out the order.", table.name(),
         table.layout().has_key() ? "of its primary key" : "in which each bucket got them");
  }
  const bool replaces_part =
      mode.kind == WriteMode::Kind::kDynamicOverwrite ||
      (mode.kind == WriteMode::Kind::kOverwrite &&
       std::ranges::any_of(mode.values, [](const auto& value) { return value.has_value(); }));
  if (replaces_part && table.layout().bucket_mode == BucketMode::kCrossPartition) {
    Fail(ErrorCode::kUnsupported,
         "The primary key of {} leaves out a partition key, so overwriting some partitions could leave a key "
         "in two. Use INSERT INTO ... REPLACE WHERE, or TRUNCATE TABLE first.",
         table.name());
  }
  if (mode.kind == WriteMode::Kind::kReplaceByKey) CheckStoresRowsAsGiven(table);
  if (mode.kind == WriteMode::Kind::kDelete || mode.deleted_rows != nullptr) CheckCanDelete(table);
}

std::vector<PartitionPattern> Replaced(const PaimonTable& table, const WriteMode& mode,
                                       const std::vector<Entry>& files) {
  if (mode.kind == WriteMode::Kind::kAppend || ChangesRows(mode)) return {};
  return mode.kind == WriteMode::Kind::kDynamicOverwrite ? PatternsOf(table.layout(), files)
                                                         : std::vector(1, mode.values);
}

RewrittenPartitions FindRewritten(const PaimonTable& table, const std::optional<Snapshot>& snapshot,
                                  const WriteMode& mode) {
  PartitionSet partitions;
  // By the file's name: the rows that go, or null for all.
  std::map<std::string_view, const Positions*> losses;
  const auto loses = [&](const RemovedFile& file, const Positions* rows) {
    partitions.insert(file.partition);
    losses.emplace(FileNameOf(file.file.path), rows);
  };
  if (table.deletes_by_position() && mode.removed_rows != nullptr) {
    for (const RowIds::File& file : mode.removed_rows->files()) {
      if (file.is_removed_whole || !file.removed.isEmpty())
        loses(file.identity, file.is_removed_whole ? nullptr : &file.removed);
    }
  } else {
    for (const RemovedFile& removed : *mode.removed_files) loses(removed, nullptr);
  }
  const FileLocator locator(table, snapshot);
  std::vector<PartitionPattern> patterns;
  for (const Partition& partition : partitions) patterns.emplace_back(partition.begin(), partition.end());
  RewrittenPartitions found;
  for (const Entry* file : table.Files(snapshot, patterns)) {
    const auto loss = losses.extract(file->name);
    const Positions* rows = loss ? loss.mapped() : nullptr;
    if (loss && (rows == nullptr ||
                 std::cmp_equal(rows->cardinality(), file->rows - locator.CountDeletedIn(file->name)))) {
      found.removed.push_back(file);
      continue;
    }
    found.staying.push_back(file);
    if (rows != nullptr) found.deleted_rows[file->bucket][file->name] = *rows;
  }
  if (!losses.empty()) table.FailOutdated("compacted or replaced files of");
  return found;
}

Rollback FindRollback(const PaimonTable& table, const std::optional<Snapshot>& head, const Snapshot& target,
                      const PartitionChooser& choose) {
  const Entries now = table.Files(head);
  const Entries then = table.Files(target);
  Rollback rollback{Without(now, then), Without(then, now), FilesWithOtherVectors(table, head, target)};
  if (!choose) return rollback;
  PartitionSet differing = table.PartitionsOf(rollback.removed);
  differing.merge(table.PartitionsOf(rollback.restored));
  differing.merge(table.PartitionsOf(rollback.revised));
  const PartitionSet chosen = choose(differing);
  rollback.is_whole = chosen.size() == differing.size();
  if (!rollback.is_whole && table.layout().bucket_mode == BucketMode::kCrossPartition) {
    Fail(ErrorCode::kUnsupported,
         "The primary key of {} leaves out a partition key, so restoring some partitions could leave a key "
         "in two. Leave out WHERE.",
         table.name());
  }
  for (Entries* files : {&rollback.removed, &rollback.restored, &rollback.revised})
    std::erase_if(*files, [&](const Entry* file) {
      return !chosen.contains(table.layout().PartitionOf(file->bucket));
    });
  return rollback;
}

}  // namespace lochan::paimon

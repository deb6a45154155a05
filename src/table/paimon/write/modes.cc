#include "table/paimon/write/modes.h"

#include <set>
#include <unordered_set>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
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
  std::set<std::string_view> names;
  for (const RemovedFile& removed : *mode.removed_files) {
    partitions.insert(removed.partition);
    names.insert(FileNameOf(removed.file.path));
  }
  std::vector<PartitionPattern> patterns;
  for (const Partition& partition : partitions) patterns.emplace_back(partition.begin(), partition.end());
  RewrittenPartitions found;
  for (const Entry* file : table.Files(snapshot, patterns)) {
    if (names.erase(file->name) > 0) {
      found.removed.push_back(file);
    } else {
      found.staying.push_back(file);
    }
  }
  if (!names.empty()) table.FailOutdated("compacted or replaced files of");
  return found;
}

Rollback FindRollback(const PaimonTable& table, const std::optional<Snapshot>& head, const Snapshot& target,
                      const PartitionChooser& choose) {
  const Entries now = table.Files(head);
  const Entries then = table.Files(target);
  Rollback rollback{Without(now, then), Without(then, now)};
  if (!choose) return rollback;
  PartitionSet differing = table.PartitionsOf(rollback.removed);
  differing.merge(table.PartitionsOf(rollback.restored));
  const PartitionSet chosen = choose(differing);
  rollback.is_whole = chosen.size() == differing.size();
  for (Entries* files : {&rollback.removed, &rollback.restored})
    std::erase_if(*files, [&](const Entry* file) {
      return !chosen.contains(table.layout().PartitionOf(file->bucket));
    });
  return rollback;
}

}  // namespace lochan::paimon

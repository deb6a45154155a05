#include "table/paimon/maintain/compact.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <utility>

#include "base/errors.h"
#include "base/process.h"
#include "base/tasks/task_window.h"
#include "table/paimon/maintain/compaction_choice.h"
#include "table/paimon/maintain/lookup.h"
#include "table/paimon/read/file_locator.h"
#include "table/paimon/write/replace.h"
#include "table/paimon/write/stage.h"

namespace lochan::paimon {
namespace {

// Rewrites some of one bucket's files.
class Rewriter {
 public:
  Rewriter(const PaimonTable& table, const FileLocator& locator, Bucket bucket, DataFiles& output)
      : bucket(std::move(bucket)), table_(table), locator_(locator), output_(output) {}

  void Concatenate(const Entries& files) {
    RunWriter writer(table_, output_, bucket);
    writer.AddAll(*ReadInTurn(table_.storage(), locator_.Locate(files),
                              std::make_shared<const Projection>(table_.schema().fields)));
    for (const Entry* file : files) deletes.push_back(file->AsDelete());
    Add(writer.Finish(files[0]->min_sequence), *files[0], 0);
  }

  // A large file that overlaps no other only changes its level. The sections between such files are merged.
  void Merge(ChosenRuns chosen, Compaction how) {
    const Layout& layout = table_.layout();
    chosen_ = std::move(chosen);
    how_ = how;
    const bool logs_full = layout.changelog == Changelog::kFullCompaction && chosen_.older.empty();
    first_old_level_ = logs_full ? chosen_.level : 1;
    std::optional<RunWriter> log;
    if (how != Compaction::kUnlogged && (logs_full || layout.changelog == Changelog::kLookup))
      log_ = &log.emplace(table_, output_, bucket, DataFiles::Content::kChangelog);

    std::vector<Section> pending;
    for (Section& section : SplitIntoSections(locator_.Locate(chosen_.files), layout)) {
      const bool stays = CanMove(section) && section.runs[0][0].entry->size >= output_.small_size();
      if (stays) MergeSections(std::exchange(pending, {}));
      pending.push_back(std::move(section));
      if (stays) MergeSections(std::exchange(pending, {}));
    }
    MergeSections(pending);
    if (log) changelog = log->Finish();
    for (Entry& file : changelog) file.total_buckets = chosen_.files[0]->total_buckets;
  }

  const Bucket bucket;
  std::vector<Entry> deletes;
  std::vector<Entry> adds;
  std::vector<Entry> changelog;
  std::map<std::string, Positions> deleted_rows;

 private:
  // Whether the section has new rows that must be told from their keys' old ones.
  bool NeedsLookup(const Section& section) const {
    return (log_ != nullptr || (table_.layout().compacts_by_lookup && !chosen_.older.empty())) &&
           section.runs.back()[0].entry->level < first_old_level_;
  }

  bool CanMove(const Section& section) const {
    return section.is_merged() && !section.runs[0][0].vector && !NeedsLookup(section) &&
           !HasValuesToErase(*section.runs[0][0].entry, table_, how_);
  }

  void MergeSections(const std::vector<Section>& sections) {
    if (sections.empty()) return;
    const Entry& first = *sections[0].runs[0][0].entry;
    if (sections.size() == 1 && CanMove(sections[0])) {
      if (first.level == chosen_.level) return;
      deletes.push_back(first.AsDelete());
      adds.emplace_back(first).level = chosen_.level;
      return;
    }
    RunWriter writer(table_, output_, bucket);
    for (const Section& section : sections) {
      MergeSection(section, writer);
      for (const DataFile& file : section.runs | std::views::join) deletes.push_back(file.entry->AsDelete());
    }
    Add(writer.Finish(), first, chosen_.level);
  }

  void MergeSection(Section section, RunWriter& writer) {
    const Layout& layout = table_.layout();
    const auto engine =
        std::make_shared<const MergeEngine>(table_.schema(), layout, AllColumns(table_.schema()));
    const auto projection = std::make_shared<const Projection>(engine->input_fields());
    const bool looks_up = NeedsLookup(section);

    // A merge holds a piece of each run in memory. If there are too many runs, groups of runs of level 0 that
    // are adjacent in age are first merged into temporary files.
    std::deque<std::vector<Entry>> interim;
    while (engine->can_merge_in_steps()) {
      const auto newest =
          std::ranges::find(section.runs, 0, [](const auto& run) { return run[0].entry->level; });
      if (std::cmp_less_equal(section.runs.end() - newest, most_runs_)) break;
      std::vector<std::vector<DataFile>> fewer(section.runs.begin(), newest);
      for (const auto some :
           std::ranges::subrange(newest, section.runs.end()) | std::views::chunk(most_runs_)) {
        RunWriter temporary(table_, output_, bucket);
        temporary.AddAll(*ReadMerged(table_.storage(), {{some.begin(), some.end()}}, projection, engine,
                                     MergeEngine::Use::kHigherLevel));
        interim.push_back(temporary.Finish());
        ReturnFreedMemory();
        if (!interim.back().empty()) fewer.push_back(locator_.Locate(PointersTo(interim.back())));
      }
      section.runs = std::move(fewer);
    }

    // Vectors hide a deleted key's older rows, so there the delete itself can go.
    const bool keeps_deletes = !chosen_.older.empty() && !layout.has_vectors;
    if (looks_up && !section.runs.empty()) {
      MergeByLookup(table_,
                    {section, locator_.Locate(chosen_.older), first_old_level_, keeps_deletes, log_,
                     layout.has_vectors ? &deleted_rows : nullptr},
                    writer);
    } else if (!section.runs.empty()) {
      writer.AddAll(
          *ReadMerged(table_.storage(), section, projection, engine,
                      keeps_deletes ? MergeEngine::Use::kHigherLevel : MergeEngine::Use::kLastLevel));
    }

    std::vector<std::string> spent;
    for (const Entry& file : interim | std::views::join) spent.push_back(layout.PathOf(file));
    DeleteUnused(table_, spent);
  }

  void Add(std::vector<Entry> files, const Entry& replaced, std::int32_t level) {
    for (Entry& file : files) {
      file.level = level;
      file.source = 1;
      file.total_buckets = replaced.total_buckets;  // The table's bucket count may have changed since.
      adds.push_back(std::move(file));
    }
  }

  const PaimonTable& table_;
  const FileLocator& locator_;
  DataFiles& output_;
  const std::size_t most_runs_ = std::clamp<std::size_t>(table_.WriteMemory() / (16 << 20), 4, 64);
  ChosenRuns chosen_;
  Compaction how_ = Compaction::kIfDue;
  std::int32_t first_old_level_ = 1;
  RunWriter* log_ = nullptr;  // Only during Merge().
};

// Writes the rows that Flink has postponed to level 0 of their buckets, in the order in which they came.
Rewritten PlacePostponedRows(const PaimonTable& table, const std::optional<Snapshot>& snapshot, Entries files,
                             DataFiles& output) {
  std::erase_if(files, [](const Entry* file) { return file->bucket.number != kPostponedBucket; });
  std::ranges::stable_sort(files, {},
                           [](const Entry* file) { return std::tie(file->bucket, file->creation_millis); });
  const FileLocator locator(table, snapshot);
  Rewritten placed;
  std::vector<DataFile> located;
  for (const Entry* file : files) {
    located.push_back(locator.Locate({file})[0]);
    placed.files.push_back(file->AsDelete());
  }
  std::vector<Field> fields = table.schema().fields;
  fields.push_back(RowKindField());
  StagedRows staged = StageWithKinds(
      table, *ReadInTurn(table.storage(), located, std::make_shared<const Projection>(fields)), output);
  std::ranges::move(staged.files, std::back_inserter(placed.files));
  placed.changelog = std::move(staged.changelog);
  return placed;
}

using RewriteFunction = std::function<Rewritten(const std::optional<Snapshot>&, const Entries&, DataFiles&)>;

Committed RewriteAndCommit(const PaimonTable& table, Committer& committer,
                           const std::vector<PartitionPattern>& partitions, std::vector<Entry>* changes,
                           const RewriteFunction& rewrite) {
  const std::optional<Snapshot> head = table.Current();
  // Files of a newer schema may have columns that a rewrite with this table's schema would drop.
  if (head && head->schema_id > table.stored_schema().id) table.FailOutdated("altered");
  DataFiles output(table, committer.job());
  try {
    const Entries files = table.Files(head, partitions);
    CheckFilesFitColumns(table, files);
    const Rewritten rewritten = rewrite(head, files, output);
    if (changes != nullptr && !rewritten.files.empty()) *changes = rewritten.files;
    return committer.Compact(head, rewritten);
  } catch (const std::exception&) {
    if (CurrentError().code() != ErrorCode::kCommitUnknown) output.DeleteAll();
    throw;
  }
}

}  // namespace

Rewritten Rewrite(const PaimonTable& table, const std::optional<Snapshot>& snapshot, const Entries& files,
                  Compaction how, DataFiles& output) {
  std::map<Bucket, Entries> buckets;
  for (const Entry* file : files) {
    if (file->bucket.number != kPostponedBucket) buckets[file->bucket].push_back(file);
  }
  const FileLocator locator(table, snapshot);
  std::deque<Rewriter> rewriters;
  std::vector<std::function<void()>> tasks;
  for (const auto& [bucket, own] : buckets) {
    if (table.layout().has_key()) {
      ChosenRuns chosen = ChooseRuns(own, table, locator, how);
      if (chosen.files.empty()) continue;
      tasks.emplace_back([rewriter = &rewriters.emplace_back(table, locator, bucket, output),
                          chosen = std::move(chosen), how] { rewriter->Merge(chosen, how); });
      continue;
    }
    for (Entries& group : ChooseSmallFiles(own, table, locator, output.small_size(), how)) {
      tasks.emplace_back([rewriter = &rewriters.emplace_back(table, locator, bucket, output),
                          group = std::move(group)] { rewriter->Concatenate(group); });
    }
  }
  ForEach(table.context(), CoreCount(), tasks.size(), [&](std::size_t i) { tasks[i](); }, "compacting");
  // Deletes come first. A file that only changes level has both, and expiry spares it only if its add comes
  // last.
  Rewritten changes;
  for (Rewriter& rewriter : rewriters) std::ranges::move(rewriter.deletes, std::back_inserter(changes.files));
  for (Rewriter& rewriter : rewriters) {
    std::ranges::move(rewriter.adds, std::back_inserter(changes.files));
    std::ranges::move(rewriter.changelog, std::back_inserter(changes.changelog));
    if (!rewriter.deleted_rows.empty())
      changes.deleted_rows[rewriter.bucket] = std::move(rewriter.deleted_rows);
  }
  return changes;
}

Committed Compact(const PaimonTable& table, Committer& committer,
                  const std::vector<PartitionPattern>& partitions, Compaction how,
                  std::vector<Entry>* changes) {
  Committed placed;
  if ((how == Compaction::kFull || how == Compaction::kErasing) &&
      table.layout().bucket_mode == BucketMode::kPostponed)
    placed = RewriteAndCommit(table, committer, partitions, changes,
                              std::bind_front(PlacePostponedRows, std::cref(table)));
  Committed merged = RewriteAndCommit(table, committer, partitions, changes,
                                      [&](const auto& head, const Entries& files, DataFiles& output) {
                                        return Rewrite(table, head, files, how, output);
                                      });
  return merged.snapshot ? merged : placed;
}

}  // namespace lochan::paimon

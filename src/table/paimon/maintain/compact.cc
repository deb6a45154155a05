#include "table/paimon/maintain/compact.h"

#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <utility>

#include "base/arrow_status.h"
#include "base/process.h"
#include "base/tasks/task_window.h"
#include "table/paimon/maintain/compaction_choice.h"
#include "table/paimon/read/merge_reader.h"
#include "table/paimon/write/replace.h"

namespace lochan::paimon {
namespace {

// Rewrites some of one bucket's files.
class Rewriter {
 public:
  Rewriter(const PaimonTable& table, Bucket bucket, DataFiles& output)
      : table_(table), bucket_(std::move(bucket)), output_(output) {}

  void Concatenate(const Entries& files) {
    const auto projection = std::make_shared<const Projection>(table_.schema().fields);
    std::vector<Entry> written = Write(files[0]->min_sequence, [&](const Sink& sink) {
      sink(*ReadInTurn(table_.storage(), Locate(files), projection));
    });
    for (const Entry* file : files) deletes.push_back(file->AsDelete());
    Add(std::move(written), *files[0], 0);
  }

  // A large file that overlaps no other only changes its level. The sections between such files are merged.
  void Merge(const ChosenRuns& chosen) {
    std::vector<Section> pending;
    for (Section& section : SplitIntoSections(Locate(chosen.files), table_.layout())) {
      const bool stays = section.is_merged() && section.runs[0][0].entry->size >= output_.small_size();
      if (stays) MergeSections(std::exchange(pending, {}), chosen);
      pending.push_back(std::move(section));
      if (stays) MergeSections(std::exchange(pending, {}), chosen);
    }
    MergeSections(pending, chosen);
  }

  std::vector<Entry> deletes;
  std::vector<Entry> adds;

 private:
  using Sink = std::function<void(RowSource&)>;

  std::vector<DataFile> Locate(const Entries& files) const {
    std::vector<DataFile> located;
    for (const Entry* file : files)
      located.push_back({file,
                         &table_.history().Schema(file->schema_id).schema,
                         {table_.layout().PathOf(*file), file->size}});
    return located;
  }

  void MergeSections(const std::vector<Section>& sections, const ChosenRuns& chosen) {
    if (sections.empty()) return;
    const Entry& first = *sections[0].runs[0][0].entry;
    if (sections.size() == 1 && sections[0].is_merged()) {
      if (first.level == chosen.level) return;
      deletes.push_back(first.AsDelete());
      adds.emplace_back(first).level = chosen.level;
      return;
    }
    const auto use = chosen.is_whole ? MergeEngine::Use::kLastLevel : MergeEngine::Use::kHigherLevel;
    std::vector<Entry> written = Write(0, [&](const Sink& sink) {
      for (const Section& section : sections) {
        MergeWithinMemory(section, use, sink);
        for (const std::vector<DataFile>& run : section.runs) {
          for (const DataFile& file : run) deletes.push_back(file.entry->AsDelete());
        }
      }
    });
    Add(std::move(written), first, chosen.level);
  }

  // A merge holds a piece of each run in memory. If there are too many runs, groups of runs that are adjacent
  // in age are first merged into temporary files.
  void MergeWithinMemory(Section section, MergeEngine::Use use, const Sink& sink) const {
    const auto engine =
        std::make_shared<const MergeEngine>(table_.schema(), table_.layout(), AllColumns(table_.schema()));
    const auto projection = std::make_shared<const Projection>(engine->input_fields());
    std::deque<std::vector<Entry>> interim;
    while (section.runs.size() > most_runs_ && engine->can_merge_in_steps()) {
      std::vector<std::vector<DataFile>> fewer;
      for (const auto some : section.runs | std::views::chunk(most_runs_)) {
        interim.push_back(Write(0, [&](const Sink& to_file) {
          to_file(*ReadMerged(table_.storage(), {{some.begin(), some.end()}}, projection, engine,
                              MergeEngine::Use::kHigherLevel));
        }));
        ReturnFreedMemory();
        if (!interim.back().empty()) fewer.push_back(Locate(PointersTo(interim.back())));
      }
      section.runs = std::move(fewer);
    }
    if (!section.runs.empty()) sink(*ReadMerged(table_.storage(), section, projection, engine, use));

    std::vector<std::string> spent;
    for (const std::vector<Entry>& run : interim) {
      for (const Entry& file : run) spent.push_back(table_.layout().PathOf(file));
    }
    DeleteUnused(table_, spent);
  }

  std::vector<Entry> Write(std::int64_t first_sequence,
                           const std::function<void(const Sink&)>& produce) const {
    RollingWriter writer(output_.rules(), output_.In(bucket_));
    Grouper groups(std::min(output_.rules().format->block_size(), table_.WriteMemory() / 8 / CoreCount()),
                   [&](std::vector<RowRange> group, std::int64_t bytes) {
                     const std::shared_ptr<arrow::RecordBatch> rows = Gather(group);
                     group.clear();
                     writer.Write(table_.layout().has_key() ? output_.WithKeys(*rows) : rows, bytes);
                   });
    produce([&](RowSource& source) {
      while (const std::shared_ptr<arrow::RecordBatch> batch = source.Next()) {
        table_.context().ThrowIfCancelled();
        groups.Add(AllRowsOf(batch), Unwrap(arrow::util::ReferencedBufferSize(*batch)));
      }
    });
    groups.Flush();
    writer.Finish();
    return output_.Describe(bucket_, writer.files(), first_sequence);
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
  Bucket bucket_;
  DataFiles& output_;
  const std::size_t most_runs_ = std::clamp<std::size_t>(table_.WriteMemory() / (16 << 20), 4, 64);
};

}  // namespace

std::vector<Entry> Rewrite(const PaimonTable& table, const Entries& files, Compaction how,
                           DataFiles& output) {
  std::map<Bucket, Entries> buckets;
  for (const Entry* file : files) buckets[file->bucket].push_back(file);
  std::deque<Rewriter> rewriters;
  std::vector<std::function<void()>> tasks;
  for (const auto& [bucket, own] : buckets) {
    if (table.layout().has_key()) {
      ChosenRuns chosen = ChooseRuns(own, table.options(), how);
      if (chosen.files.empty()) continue;
      tasks.emplace_back([rewriter = &rewriters.emplace_back(table, bucket, output),
                          chosen = std::move(chosen)] { rewriter->Merge(chosen); });
      continue;
    }
    for (Entries& group : ChooseSmallFiles(own, table, output.small_size(), how)) {
      tasks.emplace_back([rewriter = &rewriters.emplace_back(table, bucket, output),
                          group = std::move(group)] { rewriter->Concatenate(group); });
    }
  }
  ForEach(table.context(), CoreCount(), tasks.size(), [&](std::size_t i) { tasks[i](); }, "compacting");
  // Deletes come first. A file that only changes level has both, and expiry spares it only if its add comes
  // last.
  std::vector<Entry> changes;
  for (Rewriter& rewriter : rewriters) std::ranges::move(rewriter.deletes, std::back_inserter(changes));
  for (Rewriter& rewriter : rewriters) std::ranges::move(rewriter.adds, std::back_inserter(changes));
  return changes;
}

Committed Compact(const PaimonTable& table, Committer& committer,
                  const std::vector<PartitionPattern>& partitions, Compaction how,
                  std::vector<Entry>* changes) {
  const std::optional<Snapshot> head = table.Current();
  // Files of a newer schema may have columns that a rewrite with this table's schema would drop.
  if (head && head->schema_id > table.stored_schema().id) table.FailOutdated("altered");
  DataFiles output(table, committer.job());
  try {
    const Entries files = table.Files(head, partitions);
    CheckFilesFitColumns(table, files);
    const std::vector<Entry> rewritten = Rewrite(table, files, how, output);
    if (changes != nullptr) *changes = rewritten;
    return committer.Compact(rewritten);
  } catch (const std::exception&) {
    if (CurrentError().code() != ErrorCode::kCommitUnknown) output.DeleteAllBut();
    throw;
  }
}

}  // namespace lochan::paimon

#include "table/paimon/read/merge_reader.h"

#include <arrow/api.h>

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <ranges>
#include <utility>

#include "base/arrow_status.h"
#include "base/tasks/executor.h"
#include "storage/stores.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan::paimon {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Key = std::vector<Value>;

Key KeyAt(const arrow::ArrayVector& keys, std::int64_t row) {
  Key key;
  for (const std::shared_ptr<arrow::Array>& column : keys) key.push_back(ValueAt(*column, row));
  return key;
}

// One sorted run. If it is remote or large, its next batch is fetched and decoded while the current batch is
// merged.
class Run {
 public:
  Run(std::shared_ptr<Storage> storage, std::vector<DataFile> files,
      std::shared_ptr<const Projection> projection)
      : level(files[0].entry->level),
        in_background_(AbilitiesOf(files[0].location.path).is_remote || files[0].entry->rows > kWorthAThread),
        open_([storage = std::move(storage), files = std::move(files), projection = std::move(projection)] {
          return ReadInTurn(storage, files, projection);
        }) {
    ReadAhead();
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() {
    if (next_.valid()) next_.wait();
  }

  // Null at the end.
  Batch Next() {
    Batch batch = in_background_ ? next_.get() : Read();
    if (batch) ReadAhead();
    return batch;
  }

  const std::int32_t level;
  std::deque<Batch> unmerged;
  std::optional<Key> last_key;  // The last key read so far. Nothing once the run has ended.

 private:
  static constexpr std::int64_t kWorthAThread = 32768;

  Batch Read() {
    if (!rows_) rows_ = open_();
    return rows_->Next();
  }

  void ReadAhead() {
    if (!in_background_) return;
    std::packaged_task<Batch()> task([this] { return Read(); });
    next_ = task.get_future();
    Executor::Inner().Submit(std::move(task));
  }

  bool in_background_;
  std::function<std::unique_ptr<RowSource>()> open_;
  std::unique_ptr<RowSource> rows_;
  std::future<Batch> next_;
};

// Merges sorted runs in steps. Every run has been read at least as far as the lowest of the runs' last keys,
// so all the rows below that key are in memory. Each step merges those rows, and then reads on in the run
// that set the limit.
class MergedRows final : public RowSource {
 public:
  MergedRows(const std::shared_ptr<Storage>& storage, const Section& section,
             const std::shared_ptr<const Projection>& projection, std::shared_ptr<const MergeEngine> engine,
             MergeEngine::Use use)
      : engine_(std::move(engine)), use_(use), path_(section.runs[0][0].location.path) {
    for (const std::vector<DataFile>& files : section.runs) runs_.emplace_back(storage, files, projection);
  }

  MergedRows(const std::shared_ptr<Storage>& storage, const std::vector<ProjectedRun>& runs,
             std::shared_ptr<const MergeEngine> engine, MergeStep step)
      : engine_(std::move(engine)), step_(std::move(step)), path_(runs[0].first[0].location.path) {
    for (const auto& [files, projection] : runs) runs_.emplace_back(storage, files, projection);
  }

  Batch Next() override {
    if (!started_) {
      started_ = true;
      for (Run& run : runs_) Advance(run);
    }
    while (!ended_) {
      Run* lowest = nullptr;
      for (Run& run : runs_) {
        if (run.last_key && (lowest == nullptr || CompareRows(*run.last_key, *lowest->last_key) < 0))
          lowest = &run;
      }
      arrow::RecordBatchVector slices;
      std::vector<std::int32_t> levels;  // Of each slice.
      for (Run& run : runs_) {
        TakeBelow(lowest != nullptr ? &*lowest->last_key : nullptr, run, slices);
        levels.resize(slices.size(), run.level);
      }
      ended_ = lowest == nullptr;
      if (!ended_) Advance(*lowest);
      if (slices.empty()) continue;
      Batch merged = Merge(slices, levels);
      if (merged && merged->num_rows() > 0) return merged;
    }
    return nullptr;
  }

 private:
  void Advance(Run& run) const {
    run.last_key.reset();
    if (const Batch batch = run.Next()) {
      run.last_key = KeyAt(engine_->KeysOf(*batch), batch->num_rows() - 1);
      run.unmerged.push_back(batch);
    }
  }

  // Moves the run's unmerged rows with keys below `limit` to `slices`; all of them if `limit` is null.
  void TakeBelow(const Key* limit, Run& run, arrow::RecordBatchVector& slices) const {
    for (; !run.unmerged.empty(); run.unmerged.pop_front()) {
      Batch& batch = run.unmerged.front();
      const arrow::ArrayVector keys = engine_->KeysOf(*batch);
      const auto rows = std::views::iota(std::int64_t{0}, batch->num_rows());
      const auto is_below = [&](std::int64_t row) {
        return limit == nullptr || CompareRows(KeyAt(keys, row), *limit) < 0;
      };
      const std::int64_t count = std::ranges::partition_point(rows, is_below) - rows.begin();
      if (count > 0) slices.push_back(batch->Slice(0, count));
      if (count == batch->num_rows()) continue;
      if (count > 0) batch = batch->Slice(count);
      return;
    }
  }

  Batch Merge(const arrow::RecordBatchVector& slices, const std::vector<std::int32_t>& levels) const {
    try {
      const Batch rows = slices.size() == 1 ? slices[0] : Unwrap(arrow::ConcatenateRecordBatches(slices));
      SortKeys keys(engine_->KeysOf(*rows));
      std::vector<SortKeys::Item> sorted = Interleave(keys, slices);
      if (step_) return step_(*rows, keys, sorted);
      if (engine_->has_whole_results()) DropOlderResults(keys, slices, levels, sorted);
      return engine_->Merge(*rows, keys, sorted, use_);
    } catch (const std::exception&) {
      throw ReadError(path_ + " and the files that overlap it", "Roll the table back.");
    }
  }

  // See MergeEngine::has_whole_results(). A key's rows are in the order of their runs, from the highest level
  // down, so a row is dropped if the key's next row is also above level 0.
  static void DropOlderResults(const SortKeys& keys, const arrow::RecordBatchVector& slices,
                               const std::vector<std::int32_t>& levels, std::vector<SortKeys::Item>& sorted) {
    std::vector<bool> is_result;
    for (std::size_t i = 0; i < slices.size(); ++i)
      is_result.insert(is_result.end(), slices[i]->num_rows(), levels[i] > 0);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const bool is_replaced =
          i + 1 < sorted.size() && is_result[sorted[i + 1].row] && keys.Equal(sorted[i], sorted[i + 1]);
      if (!is_replaced) sorted[kept++] = sorted[i];
    }
    sorted.resize(kept);
  }

  // Merges neighbouring slices, then neighbouring pairs, and so on.
  static std::vector<SortKeys::Item> Interleave(SortKeys& keys, const arrow::RecordBatchVector& slices) {
    const auto less = [&](const SortKeys::Item& a, const SortKeys::Item& b) { return keys.Less(a, b); };
    std::vector<SortKeys::Item> items = keys.TakeItems();
    std::vector<std::int64_t> starts = {0};
    for (const Batch& slice : slices) {
      const auto first = items.begin() + starts.back();
      if (!std::is_sorted(first, first + slice->num_rows(), less))
        Fail(ErrorCode::kCorrupt, "their rows are not in the order of the primary key");
      starts.push_back(starts.back() + slice->num_rows());
    }
    std::vector<SortKeys::Item> merged(slices.size() > 1 ? items.size() : 0);
    for (std::size_t width = 1; width < slices.size(); width *= 2) {
      const auto at = [&](std::size_t slice) {
        return items.begin() + starts[std::min(slice, slices.size())];
      };
      for (std::size_t i = 0; i < slices.size(); i += 2 * width)
        std::merge(at(i), at(i + width), at(i + width), at(i + 2 * width), merged.begin() + starts[i], less);
      items.swap(merged);
    }
    return items;
  }

  std::shared_ptr<const MergeEngine> engine_;
  MergeEngine::Use use_ = MergeEngine::Use::kQuery;
  MergeStep step_;
  std::string path_;
  std::deque<Run> runs_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace

std::weak_ordering CompareRows(const std::vector<Value>& a, const std::vector<Value>& b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), Compare);
}

Filter LeadingKeyBetween(const Layout& layout, const Value& min, const Value& max) {
  if (layout.key_fields[0].type.is_floating()) return {};  // Bounds leave NaN out.
  return {.operands = {Filter::Test(layout.key_columns[0], Filter::Op::kGreaterEqual, {min}),
                       Filter::Test(layout.key_columns[0], Filter::Op::kLessEqual, {max})}};
}

std::vector<Section> SplitIntoSections(std::vector<DataFile> files, const Layout& layout) {
  struct Range {
    Key min;
    Key max;
    DataFile* file;
  };
  std::vector<Range> ranges;
  for (DataFile& file : files) {
    ranges.push_back({DecodeRow(file.entry->min_key, layout.key_fields),
                      DecodeRow(file.entry->max_key, layout.key_fields), &file});
  }
  std::ranges::stable_sort(ranges,
                           [](const Range& a, const Range& b) { return CompareRows(a.min, b.min) < 0; });

  std::vector<Section> sections;
  for (auto first = ranges.begin(), end = first; first != ranges.end(); first = end) {
    const Key* max = &first->max;
    for (++end; end != ranges.end() && CompareRows(end->min, *max) <= 0; ++end) {
      if (CompareRows(end->max, *max) > 0) max = &end->max;
    }
    // Concurrent writers can give two rows of a key the same sequence number. The later run then wins, so the
    // order of the runs must not depend on which files a query reads.
    const auto rank = [](const Range& range) {
      const Entry& file = *range.file->entry;
      return std::tuple(-file.level, file.level == 0 ? file.creation_millis.value_or(INT64_MIN) : 0,
                        file.level == 0 ? std::string_view(file.name) : std::string_view());
    };
    std::ranges::stable_sort(first, end, {}, rank);
    std::vector<std::vector<DataFile>>& runs = sections.emplace_back().runs;
    for (auto range = first; range != end; ++range) {
      if (range == first || rank(range[-1]) != rank(*range) || CompareRows(range[-1].max, range->min) >= 0)
        runs.emplace_back();
      runs.back().push_back(*range->file);
    }
  }
  return sections;
}

std::optional<std::int64_t> CountLiveRows(const Entries& files, const Layout& layout) {
  return layout.has_vectors && !files.empty() ? std::nullopt : CountNewRows(files, layout);
}

std::optional<std::int64_t> CountNewRows(const Entries& files, const Layout& layout) {
  std::int64_t rows = 0;
  std::map<Bucket, std::vector<DataFile>> buckets;
  for (const Entry* file : files) {
    rows += file->rows;
    if (layout.has_key()) buckets[file->bucket].push_back({file});
  }
  for (auto& [bucket, own] : buckets) {
    if (!std::ranges::all_of(SplitIntoSections(std::move(own), layout), &Section::is_merged))
      return std::nullopt;
  }
  return rows;
}

std::unique_ptr<RowSource> ReadInKeyOrder(const std::shared_ptr<Storage>& storage,
                                          const std::vector<ProjectedRun>& runs,
                                          std::shared_ptr<const MergeEngine> engine, MergeStep step) {
  return std::make_unique<MergedRows>(storage, runs, std::move(engine), std::move(step));
}

std::unique_ptr<RowSource> ReadMerged(const std::shared_ptr<Storage>& storage, const Section& section,
                                      const std::shared_ptr<const Projection>& projection,
                                      std::shared_ptr<const MergeEngine> engine, MergeEngine::Use use) {
  return std::make_unique<MergedRows>(storage, section, projection, std::move(engine), use);
}

}  // namespace lochan::paimon

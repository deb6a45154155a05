#include <arrow/record_batch.h>
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "options/paimon_options.h"
#include "table/paimon/features.h"
#include "table/paimon/metadata/binary_row.h"
#include "table/paimon/metadata/packed.h"
#include "table/paimon/metadata/stats.h"
#include "table/paimon/paimon_table.h"
#include "table/paimon/read/column_files.h"
#include "table/paimon/read/evolve.h"
#include "table/paimon/read/file_locator.h"
#include "table/paimon/read/merge_reader.h"
#include "table/paimon/write/replace.h"
#include "table/scan/joined_plan.h"
#include "table/scan/one_piece.h"
#include "table/scan/plan_rows.h"

namespace lochan::paimon {
namespace {

// The filter, with each test of a column outside `kept` replaced by "always true".
Filter Restricted(const Filter& filter, const std::vector<int>& kept) {
  if (filter.column >= 0) return std::ranges::contains(kept, filter.column) ? filter : Filter();
  Filter result{filter.op};
  for (const Filter& operand : filter.operands) result.operands.push_back(Restricted(operand, kept));
  return result;
}

// Every bucket key that a wanted row can have, if the filter names them and they are few.
std::optional<std::vector<std::string>> BucketKeys(const Layout& layout, const Filter& filter) {
  constexpr std::size_t kMostKeys = 1000;
  std::vector<std::vector<Value>> rows(1);
  for (std::size_t i = 0; i < layout.bucket_columns.size(); ++i) {
    const std::optional<std::vector<Value>> values = filter.Candidates(layout.bucket_columns[i]);
    // Floats can be equal and still hash differently.
    if (!values || values->size() * rows.size() > kMostKeys || layout.bucket_fields[i].type.is_floating())
      return std::nullopt;
    std::vector<std::vector<Value>> longer;
    for (const std::vector<Value>& start : rows) {
      for (const Value& value : *values) longer.emplace_back(start).push_back(value);
    }
    rows = std::move(longer);
  }
  if (layout.bucket_columns.empty()) return std::nullopt;
  std::vector<std::string> keys;
  for (const std::vector<Value>& row : rows) keys.push_back(EncodeRow(layout.bucket_fields, row));
  return keys;
}

const Field& ColumnAt(const PaimonTable& table, int column) {
  if (column == ScanPlan::kPositionColumn) return PositionField();
  if (column == PaimonTable::kRowKindColumn) return RowKindField();
  if (column < 0) return column == PaimonTable::kRowIdColumn ? RowIdField() : RowVersionField();
  const Field& field = table.schema().fields[column];
  if (!HasOpaqueType(field)) return field;
  Fail(ErrorCode::kUnsupported,
       "Column '{0}' of {1} is {2}, whose values lochan does not support. Leave it out, as with SELECT * "
       "EXCLUDE ({0}).",
       field.name, table.name(), field.type.ToString());
}

// The first `count` columns and the last.
std::unique_ptr<RowSource> FirstAndLast(std::shared_ptr<RowSource> rows, std::size_t count) {
  return RowsFrom([rows = std::move(rows), count]() -> std::shared_ptr<arrow::RecordBatch> {
    const std::shared_ptr<arrow::RecordBatch> batch = rows->Next();
    if (!batch) return nullptr;
    std::vector<int> columns(count + 1);
    std::ranges::iota(columns, 0);
    columns.back() = batch->num_columns() - 1;
    return Unwrap(batch->SelectColumns(columns));
  });
}

using SavedFile = std::tuple<Entry, FileInfo, std::optional<DataFile::Vector>>;
// A section's runs, and whether they must be merged.
using SavedTask = std::pair<std::vector<std::vector<SavedFile>>, bool>;

// The files of a section are read together, as the one piece of its first file.
class PaimonPlan final : public ScanPlan {
 public:
  // Plans a scan of some of a snapshot's files, but for those of the partitions in `taken`.
  PaimonPlan(const PaimonTable& table, const std::optional<Snapshot>& snapshot, const Entries& files,
             Filter filter, const std::set<std::string_view>& taken = {}, bool sees_level_0 = false)
      : table_(table),
        layout_(table.layout()),
        filter_(std::move(filter)),
        key_filter_(Restricted(filter_, layout_.key_columns)),
        bucket_keys_(BucketKeys(layout_, filter_)) {
    const Options& options = table.schema().options;
    const MergeEngine::Kind engine = layout_.has_key() ? MergeEngine::KindOf(options) : MergeEngine::Kind();
    chooses_rows_ = engine == MergeEngine::Kind::kDeduplicate || engine == MergeEngine::Kind::kFirstRow;
    skips_level_0_ = layout_.hides_level_0 && !sees_level_0;

    AddFiles(snapshot, files, taken);
    ListTasks();
  }

  PaimonPlan(const PaimonTable& table, Filter filter, std::vector<SavedTask> saved)
      : table_(table),
        layout_(table.layout()),
        filter_(std::move(filter)),
        key_filter_(Restricted(filter_, layout_.key_columns)),
        saved_(std::move(saved)) {
    const History& history = table.history();
    for (const auto& [runs, merges] : saved_) {
      tasks_.push_back({{}, merges});
      for (const std::vector<SavedFile>& run : runs) {
        std::vector<DataFile>& files = tasks_.back().section.runs.emplace_back();
        for (const auto& [entry, location, vector] : run)
          files.push_back({&entry, &history.Schema(entry.schema_id).schema, location, vector});
      }
    }
    ListTasks();
  }

  // The partitions that the filter selects, even those whose files were all pruned.
  const std::set<std::string_view>& partitions() const { return partitions_; }

  std::size_t file_count() const override { return files_.size(); }
  const FileInfo& file(std::size_t index) const override { return files_[index].file->location; }
  std::span<const std::uint32_t> deletes(std::size_t index) const override {
    return {&files_[index].index_file, files_[index].file->vector ? 1U : 0U};
  }
  Partition partition_of(std::size_t index) const override {
    return layout_.PartitionOf(files_[index].file->entry->bucket);
  }
  std::string delete_path(std::uint32_t number) const override { return index_files_[number]; }

  std::optional<std::size_t> partition_count() const override {
    if (layout_.partition_fields.empty()) return std::nullopt;
    std::set<std::string_view> distinct;
    for (const Listed& listed : files_) distinct.insert(listed.file->entry->bucket.partition);
    return distinct.size();
  }

  std::optional<std::int64_t> estimated_rows() const override {
    std::int64_t rows = 0;
    for (const Listed& listed : files_)
      rows += std::clamp<std::int64_t>(listed.file->entry->rows, 0, INT32_MAX);
    return rows;
  }

  bool has_positions() const override { return !layout_.has_key() && layout_.has_vectors; }

  bool follows(std::size_t index) const override { return files_[index].task == nullptr; }

  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override {
    std::vector<SavedTask> saved;
    for (std::size_t i = begin; i < end; ++i) {
      const Task* task = files_[i].task;
      if (task == nullptr) continue;
      auto& [runs, merges] = saved.emplace_back();
      merges = task->merges;
      for (const std::vector<DataFile>& run : task->section.runs) {
        runs.emplace_back();
        for (const DataFile& file : run) runs.back().emplace_back(*file.entry, file.location, file.vector);
      }
    }
    return Pack(saved);
  }

  Opener Project(std::vector<int> columns) const override {
    const std::vector<Field>& fields = table_.schema().fields;
    std::vector<Field> wanted;
    for (const int column : columns) wanted.push_back(ColumnAt(table_, column));
    const bool with_kinds = std::erase(columns, PaimonTable::kRowKindColumn) > 0;
    const auto plain = std::make_shared<const Projection>(std::move(wanted), filter_, fields);
    std::shared_ptr<const MergeEngine> engine;
    std::shared_ptr<const Projection> merging;
    if (layout_.has_key() && std::ranges::any_of(tasks_, &Task::merges)) {
      engine = std::make_shared<MergeEngine>(table_.schema(), layout_, columns);
      merging = std::make_shared<Projection>(engine->input_fields(), key_filter_, fields);
    }
    return [this, plain, engine, merging, with_kinds](std::size_t index) -> std::unique_ptr<FileReader> {
      const auto [file, task, index_file] = files_[index];
      if (task != nullptr && !task->merges) return OpenDataFile(table_.storage(), *file, *plain);
      std::vector<std::int64_t> size(task != nullptr ? 1 : 0);
      for (std::size_t run = 0; task != nullptr && run < task->section.runs.size(); ++run)
        size[0] += task->section.runs[run][0].location.size;
      return std::make_unique<OnePiece>(std::move(size), [=, this] {
        if (!engine) return ReadSideBySide(table_.storage(), task->section, plain->columns);
        if (with_kinds)
          return FirstAndLast(
              ReadMerged(table_.storage(), task->section, merging, engine, MergeEngine::Use::kHigherLevel),
              plain->columns.size() - 1);
        return ReadMerged(table_.storage(), task->section, merging, engine, MergeEngine::Use::kQuery);
      });
    };
  }

 private:
  struct Task {
    Section section;
    bool merges;
  };

  struct Listed {
    const DataFile* file;
    const Task* task;  // Null unless `file` is the first file of its task.
    std::uint32_t index_file;
  };

  void ListTasks() {
    for (const Task& task : tasks_) {
      for (const std::vector<DataFile>& run : task.section.runs) {
        for (const DataFile& file : run) List(file, &file == task.section.runs[0].data() ? &task : nullptr);
      }
    }
  }

  void List(const DataFile& file, const Task* task) {
    const std::string path = file.vector ? file.vector->index_file.path : "";
    const auto [entry, is_new] = index_numbers_.emplace(path, index_files_.size());
    if (is_new) index_files_.push_back(path);
    files_.push_back({&file, task, entry->second});
  }

  void AddFiles(const std::optional<Snapshot>& snapshot, const Entries& given,
                const std::set<std::string_view>& taken) {
    std::map<std::pair<Partition, Bucket>, Entries> buckets;
    for (const Entry* entry : given) {
      partitions_.insert(entry->bucket.partition);
      // A negative bucket number marks postponed rows, which are not yet part of the table.
      if (taken.contains(entry->bucket.partition) || entry->bucket.number < 0) continue;
      if ((entry->level > 0 || !skips_level_0_) && IsInWantedBucket(*entry))
        buckets[{SortOrder(*entry), entry->bucket}].push_back(entry);
    }
    if (buckets.empty()) return;
    const FileLocator locator(table_, snapshot);
    for (const auto& [key, entries] : buckets) {
      // Above level 0, vectors leave each key only one row.
      const bool merges =
          layout_.has_key() && (!layout_.has_vectors || std::ranges::contains(entries, 0, &Entry::level));
      std::vector<DataFile> files = locator.Locate(entries);
      if (ForeignOption(table_.schema().options, "data-evolution.enabled") == "true") {
        AddColumnFiles(std::move(files));
        continue;
      }
      std::erase_if(files,
                    [&](const DataFile& file) { return !MayMatch(file, merges ? key_filter_ : filter_); });
      AddBucket(std::move(files), merges);
    }
  }

  // The partition's values, used only to read partitions in order. Floats are left out, since NaN has no
  // order.
  Partition SortOrder(const Entry& entry) const {
    Partition values = layout_.PartitionOf(entry.bucket);
    std::erase_if(values, [](const Value& value) { return std::holds_alternative<double>(value); });
    return values;
  }

  void AddColumnFiles(std::vector<DataFile> files) {
    for (Section& section : GroupByRowIds(std::move(files))) {
      const bool is_split = section.runs.size() > 1;
      if (is_split || MayMatch(section.runs[0][0], filter_)) tasks_.push_back({std::move(section), is_split});
    }
  }

  void AddBucket(std::vector<DataFile> files, bool merges) {
    if (!merges) {
      if (layout_.buckets > 0)
        std::ranges::stable_sort(files, {}, [](const DataFile& file) { return file.entry->min_sequence; });
      for (DataFile& file : files) {
        const bool has_deletes = layout_.has_key() && file.entry->delete_rows != 0;
        tasks_.push_back({{{{std::move(file)}}}, has_deletes});
      }
      return;
    }
    for (Section& section : SplitIntoSections(std::move(files), layout_)) {
      // A newer row that fails the filter still hides an older row that meets it, so a section is skipped
      // whole or not at all. If the engine combines rows, the result may match though no file does.
      const auto may_match = [this](const std::vector<DataFile>& run) {
        return std::ranges::any_of(run, [this](const DataFile& file) { return MayMatch(file, filter_); });
      };
      const bool merged = section.is_merged();
      if ((!chooses_rows_ && !merged) || std::ranges::any_of(section.runs, may_match))
        tasks_.push_back({std::move(section), !merged});
    }
  }

  bool IsInWantedBucket(const Entry& entry) {
    if (!bucket_keys_ || entry.total_buckets <= 0) return true;
    const auto [wanted, is_new] = wanted_buckets_.try_emplace(entry.total_buckets);
    if (is_new) {
      for (const std::string& key : *bucket_keys_) wanted->second.insert(BucketOf(key, entry.total_buckets));
    }
    return wanted->second.contains(entry.bucket.number);
  }

  bool MayMatch(const DataFile& file, const Filter& filter) const {
    return filter.MayMatch([&](int column) { return BoundsIn(file, column); });
  }

  Bounds BoundsIn(const DataFile& file, int column) const {
    const Field& field = table_.schema().fields[column];
    const Entry& entry = *file.entry;
    if (HasOpaqueType(field)) return {};
    const int position = file.PositionOf(field);
    if (position < 0) return Bounds::Exactly({});
    const Field& written = file.written_as->fields[position];
    // Bounds of another type are of no use. Nor are those of timestamps in ORC files: Paimon copies them from
    // ORC's statistics, which depend on the writer's time zone.
    if (!IsSameType(written.type, field.type) || (field.type.is_timestamp() && FormatOf(entry) == "orc"))
      return {};
    if (const auto key = std::ranges::find(layout_.key_columns, column); key != layout_.key_columns.end())
      return BoundsOf(entry.key_stats, key - layout_.key_columns.begin(), written.type, entry.rows);
    const auto& named = entry.stats_columns ? entry.stats_columns : entry.written_columns;
    return BoundsOf(entry.value_stats,
                    named ? std::ranges::find(*named, written.name) - named->begin() : position, written.type,
                    entry.rows);
  }

  const PaimonTable& table_;
  const Layout& layout_;
  Filter filter_;
  Filter key_filter_;
  const std::vector<SavedTask> saved_;
  std::optional<std::vector<std::string>> bucket_keys_;
  std::map<std::int32_t, std::set<std::int32_t>> wanted_buckets_;  // By how many buckets there are.
  bool chooses_rows_ = false;
  bool skips_level_0_ = false;
  std::set<std::string_view> partitions_;
  std::vector<Task> tasks_;
  std::vector<Listed> files_;
  std::vector<std::string> index_files_;
  std::map<std::string, std::uint32_t> index_numbers_;
};

std::unique_ptr<PaimonPlan> PlanPinned(const PaimonTable& table, const ScanFilter& filter,
                                       const std::set<std::string_view>& taken = {}) {
  CheckReadable(table.schema(), table.name());
  const std::optional<Snapshot> snapshot = table.Pinned();
  CheckHasRowsForColumns(table, snapshot);
  // A statement that writes notes what it reads, so that its commit can check that those rows are unchanged.
  const bool writes = table.is_writer() && !table.is_time_travel();
  if (writes && filter.is_validated) {
    const std::shared_ptr<Pin> pin = table.PinOf(table.history());
    const std::scoped_lock lock(pin->mutex);
    pin->filters.push_back(filter);
  }
  const Entries files = table.Files(snapshot, filter.filter, filter.may_contain);
  CheckFilesFitColumns(table, files);
  // A change must start from the rows that are committed, even those that await their vectors.
  return std::make_unique<PaimonPlan>(table, snapshot, files, filter.filter, taken,
                                      writes && table.layout().has_vectors);
}

}  // namespace

std::unique_ptr<ScanPlan> PaimonTable::PlanFiles(const Snapshot& snapshot, const Entries& files,
                                                 const ScanFilter& filter) const {
  CheckReadable(schema(), name());
  return std::make_unique<PaimonPlan>(*this, snapshot, files, filter.filter);
}

std::unique_ptr<ScanPlan> PaimonTable::Plan(const ScanFilter& filter) const {
  auto own = PlanPinned(*this, filter);
  if (!schema().options.Has(option::kFallbackBranch)) return own;
  // Without the branch, the second plan is empty; a saved plan has two all the same.
  const std::shared_ptr<const PaimonTable> fallback = Fallback();
  auto other = fallback ? PlanPinned(*fallback, filter, own->partitions())
                        : std::make_unique<PaimonPlan>(*this, filter.filter, std::vector<SavedTask>());
  return JoinPlans(std::move(own), std::move(other), fallback);
}

std::unique_ptr<ScanPlan> PaimonTable::Restore(std::string_view saved, const Filter& filter) const {
  const auto restore = [&](const PaimonTable& table, std::string_view tasks) {
    return std::make_unique<PaimonPlan>(table, filter, Unpack<std::vector<SavedTask>>(tasks));
  };
  if (!schema().options.Has(option::kFallbackBranch)) return restore(*this, saved);
  const auto [own, other] = Unpack<std::pair<std::string, std::string>>(saved);
  const std::shared_ptr<const PaimonTable> fallback = Fallback();
  return JoinPlans(restore(*this, own), restore(fallback ? *fallback : *this, other), fallback);
}

}  // namespace lochan::paimon

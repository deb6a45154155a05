#include "table/paimon/maintain/lookup.h"

#include <arrow/api.h>

#include <algorithm>
#include <ranges>

#include "base/arrow_status.h"
#include "options/paimon_options.h"
#include "schema/rows.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan::paimon {
namespace {

// A row's PositionField() has its file's number above this many bits.
constexpr int kRowBits = 40;

class LookupSteps {
 public:
  LookupSteps(const PaimonTable& table, LookupMerge merge)
      : table_(table),
        merge_(std::move(merge)),
        engine_(std::make_shared<MergeEngine>(table.schema(), table.layout(), AllColumns(table.schema()))),
        kind_(MergeEngine::KindOf(table.options())),
        ignores_deletes_(table.options().Flag(option::kIgnoreDelete)),
        needs_old_values_(kind_ != MergeEngine::Kind::kFirstRow &&
                          (merge_.changelog != nullptr || kind_ != MergeEngine::Kind::kDeduplicate ||
                           table.options().Has(option::kSequenceField))) {
    if (!table.options().Flag(option::kSkipUnchanged)) return;
    const std::vector<int> ignored = ColumnsNamed(
        table.schema(), table.options().Text(option::kUncomparedColumns), option::kUncomparedColumns.key);
    compared_ = AllColumns(table.schema());
    std::erase_if(*compared_, [&](int column) { return std::ranges::contains(ignored, column); });
  }

  void WriteTo(RunWriter& output) {
    const std::unique_ptr<RowSource> rows =
        ReadInKeyOrder(table_.storage(), Runs(), engine_, std::bind_front(&LookupSteps::Step, this));
    while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
      output.Add(batch);
      WriteChanges();
    }
    WriteChanges();
  }

 private:
  struct Source {
    const Entry* file;
    bool is_new;
    bool stays;
  };

  // A key that has new rows.
  struct ChangedKey {
    std::int64_t result;                  // Its row among the merged ones.
    std::optional<std::int64_t> old_row;  // Nothing if it was absent, or deleted.
  };

  void WriteChanges() {
    for (const std::shared_ptr<arrow::RecordBatch>& changes : std::exchange(changes_, {}))
      merge_.changelog->Add(changes);
  }

  // From the oldest to the newest.
  std::vector<ProjectedRun> Runs() {
    std::vector<Field> fields = engine_->input_fields();
    fields.push_back(PositionField());
    std::vector<ProjectedRun> runs = OlderRuns(fields);
    const std::size_t staying = runs.size();
    const auto whole = std::make_shared<const Projection>(fields);
    for (const std::vector<DataFile>& run : merge_.section.runs) runs.emplace_back(run, whole);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      for (DataFile& file : runs[i].first) {
        file.first_position = std::ssize(sources_) << kRowBits;
        sources_.push_back({file.entry, file.entry->level < merge_.first_old_level, i < staying});
      }
    }
    return runs;
  }

  // Those of the older files, and of their row groups, that may have a new row's key.
  std::vector<ProjectedRun> OlderRuns(std::vector<Field> fields) const {
    const Layout& layout = table_.layout();
    const auto key = [&](const std::string& row) { return DecodeRow(row, layout.key_fields); };
    std::vector<std::vector<Value>> bounds;
    for (const DataFile& file : merge_.section.runs | std::views::join) {
      if (file.entry->level < merge_.first_old_level)
        bounds.insert(bounds.end(), {key(file.entry->min_key), key(file.entry->max_key)});
    }
    if (bounds.empty()) return {};
    const auto less = [](const std::vector<Value>& a, const std::vector<Value>& b) {
      return CompareRows(a, b) < 0;
    };
    const auto [min, max] = std::ranges::minmax(bounds, less);
    std::map<std::int32_t, std::vector<DataFile>, std::greater<>> levels;
    for (const DataFile& file : merge_.older) {
      if (!less(key(file.entry->max_key), min) && !less(max, key(file.entry->min_key)))
        levels[file.entry->level].push_back(file);
    }

    // A column whose id no file has is not read.
    for (int i = 0; !needs_old_values_ && i < std::ssize(table_.schema().fields); ++i) {
      if (!std::ranges::contains(layout.key_columns, i)) fields[i].id = -1;
    }
    const auto projection = std::make_shared<const Projection>(
        fields, LeadingKeyBetween(layout, min[0], max[0]), table_.schema().fields);
    std::vector<ProjectedRun> runs;
    for (std::vector<DataFile>& files : levels | std::views::values) {
      std::ranges::sort(files, less, [&](const DataFile& file) { return key(file.entry->min_key); });
      runs.emplace_back(std::move(files), projection);
    }
    return runs;
  }

  std::shared_ptr<arrow::RecordBatch> Step(const arrow::RecordBatch& with_positions, const SortKeys& keys,
                                           std::span<const SortKeys::Item> sorted) {
    const int last = with_positions.num_columns() - 1;
    const auto* positions = with_positions.column_data(last)->GetValues<std::int64_t>(1);
    const auto* kinds = with_positions.column_data(last - 1)->GetValues<std::int8_t>(1);
    const auto source_of = [&](const SortKeys::Item& item) -> const Source& {
      return sources_[positions[item.row] >> kRowBits];
    };

    std::vector<SortKeys::Item> merged_rows;
    std::vector<SortKeys::Item> new_rows;
    std::vector<ChangedKey> changed;
    std::int64_t results = 0;
    for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
      const SortKeys::Item* old = nullptr;
      new_rows.clear();
      for (; end < sorted.size() && keys.Equal(sorted[first], sorted[end]); ++end) {
        if (ignores_deletes_ && Retracts(kinds[sorted[end].row])) continue;
        if (source_of(sorted[end]).is_new) {
          new_rows.push_back(sorted[end]);
        } else {
          old = &sorted[end];
        }
      }
      if (old != nullptr && kind_ == MergeEngine::Kind::kFirstRow) new_rows.clear();
      const bool stays = old != nullptr && source_of(*old).stays;
      if (new_rows.empty() && (old == nullptr || stays)) continue;

      if (stays && merge_.replaced != nullptr)
        (*merge_.replaced)[source_of(*old).file->name].add(static_cast<std::uint64_t>(positions[old->row]) %
                                                           (std::uint64_t{1} << kRowBits));
      if (old != nullptr && (!stays || needs_old_values_)) merged_rows.push_back(*old);
      merged_rows.insert(merged_rows.end(), new_rows.begin(), new_rows.end());
      if (!new_rows.empty() && merge_.changelog != nullptr) {
        changed.push_back({results});
        if (old != nullptr && !Retracts(kinds[old->row])) changed.back().old_row = old->row;
      }
      ++results;
    }

    const std::shared_ptr<arrow::RecordBatch> rows = Unwrap(with_positions.RemoveColumn(last));
    std::shared_ptr<arrow::RecordBatch> merged =
        engine_->Merge(*rows, keys, merged_rows, MergeEngine::Use::kHigherLevel);
    const auto* result_kinds = merged->column_data(last - 1)->GetValues<std::int8_t>(1);
    if (!changed.empty()) changes_.push_back(ChangesOf(*rows, merged, changed));
    if (merge_.keeps_deletes) return merged;
    std::vector<bool> live(results);
    for (std::int64_t i = 0; i < results; ++i) live[i] = !Retracts(result_kinds[i]);
    return KeepLive(merged, live);
  }

  bool IsUnchanged(const arrow::RecordBatch& rows, const arrow::RecordBatch& merged,
                   const ChangedKey& key) const {
    return compared_ && std::ranges::all_of(*compared_, [&](int column) {
             return rows.column(column)->RangeEquals(*key.old_row, *key.old_row + 1, key.result,
                                                     *merged.column(column));
           });
  }

  std::shared_ptr<arrow::RecordBatch> ChangesOf(const arrow::RecordBatch& rows,
                                                const std::shared_ptr<arrow::RecordBatch>& merged,
                                                const std::vector<ChangedKey>& changed) const {
    const int kind_column = merged->num_columns() - 1;
    const auto* result_kinds = merged->column_data(kind_column)->GetValues<std::int8_t>(1);
    // The changes are taken from the merged rows, followed by the old rows.
    std::vector<std::int64_t> old_rows;
    std::vector<std::int64_t> order;
    arrow::Int8Builder kinds;
    for (const ChangedKey& key : changed) {
      const bool exists = !Retracts(result_kinds[key.result]);
      if (exists && key.old_row && IsUnchanged(rows, *merged, key)) continue;
      if (key.old_row) {
        order.push_back(merged->num_rows() + std::ssize(old_rows));
        old_rows.push_back(*key.old_row);
        Check(kinds.Append(exists ? kRowBeforeUpdate : kDeleteRow));
      }
      if (!exists) continue;
      order.push_back(key.result);
      Check(kinds.Append(key.old_row ? kRowAfterUpdate : kInsertRow));
    }
    const std::shared_ptr<arrow::RecordBatch> both =
        Unwrap(arrow::ConcatenateRecordBatches({merged, TakeRows(rows, std::move(old_rows))}));
    return Unwrap(TakeRows(*both, std::move(order))
                      ->SetColumn(kind_column, merged->schema()->field(kind_column), Unwrap(kinds.Finish())));
  }

  const PaimonTable& table_;
  const LookupMerge merge_;
  const std::shared_ptr<const MergeEngine> engine_;
  const MergeEngine::Kind kind_;
  const bool ignores_deletes_;
  const bool needs_old_values_;
  std::optional<std::vector<int>>
      compared_;                      // The columns of which one must change, for an update to be logged.
  std::vector<Source> sources_;       // By the number in a row's position.
  arrow::RecordBatchVector changes_;  // Not yet written.
};

}  // namespace

void MergeByLookup(const PaimonTable& table, LookupMerge merge, RunWriter& output) {
  LookupSteps(table, std::move(merge)).WriteTo(output);
}

}  // namespace lochan::paimon

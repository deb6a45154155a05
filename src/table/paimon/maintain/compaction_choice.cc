#include "table/paimon/maintain/compaction_choice.h"

#include <algorithm>

#include "options/paimon_options.h"
#include "table/paimon/read/merge_engine.h"

namespace lochan::paimon {
namespace {

struct SortedRun {
  std::int32_t level = 0;
  Entries files;
  double size = 0;
};

// From the newest to the oldest: each file of level 0, then each level.
std::vector<SortedRun> RunsOf(Entries files) {
  std::ranges::stable_sort(files, {},
                           [](const Entry* file) { return std::pair(file->level, -file->max_sequence); });
  std::vector<SortedRun> runs;
  for (const Entry* file : files) {
    if (runs.empty() || file->level == 0 || file->level != runs.back().level) runs.push_back({file->level});
    runs.back().files.push_back(file);
    runs.back().size += static_cast<double>(file->size);
  }
  return runs;
}

// How many of the newest runs to merge: none below the trigger; all if the newer runs are too large beside
// the oldest; otherwise enough to get back to the trigger, plus each next run that is not much larger than
// those together.
std::size_t CountDue(const std::vector<SortedRun>& runs, const Options& options) {
  const auto percent = [&](const OptionInfo& option) {
    return static_cast<double>(options.Number(option)) / 100;
  };
  const auto trigger = static_cast<std::size_t>(options.Number(option::kCompactionTrigger));
  if (runs.size() < std::max<std::size_t>(trigger, 2)) return 0;
  const auto size_of_newest = [&](std::size_t count) {
    double size = 0;
    for (std::size_t i = 0; i < count; ++i) size += runs[i].size;
    return size;
  };
  if (size_of_newest(runs.size() - 1) > percent(option::kSizeAmplification) * runs.back().size)
    return runs.size();
  std::size_t count = runs.size() - trigger + 1;
  double size = size_of_newest(count);
  while (count < runs.size() && size * (1 + percent(option::kSizeRatio)) >= runs[count].size) {
    size += runs[count].size;
    ++count;
  }
  return count > 1 ? count : 0;
}

// The children of an array or a map have no ids, and so match by position.
bool HasDroppedField(const std::vector<Field>& stored, const std::vector<Field>& current, bool by_id = true) {
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const auto now = by_id ? std::ranges::find(current, stored[i].id, &Field::id)
                           : current.begin() + static_cast<std::ptrdiff_t>(std::min(i, current.size()));
    const DataType& type = stored[i].type;
    if (now == current.end() ||
        HasDroppedField(type.children, now->type.children, type.kind == TypeKind::kRow))
      return true;
  }
  return false;
}

}  // namespace

bool HasValuesToErase(const Entry& file, const PaimonTable& table, Compaction how) {
  return how == Compaction::kErasing && file.schema_id != table.stored_schema().id &&
         HasDroppedField(table.history().Schema(file.schema_id).schema.fields, table.schema().fields);
}

ChosenRuns ChooseRuns(const Entries& files, const PaimonTable& table, const FileLocator& locator,
                      Compaction how) {
  const Options& options = table.options();
  const std::vector<SortedRun> runs = RunsOf(files);
  const std::int64_t levels = options.Has(option::kLevels) ? options.Number(option::kLevels)
                                                           : options.Number(option::kCompactionTrigger) + 1;
  const std::int32_t top = std::max(static_cast<std::int32_t>(levels) - 1, runs.back().level);
  std::size_t count = how == Compaction::kIfDue ? CountDue(runs, options) : runs.size();
  if (table.layout().compacts_by_lookup)
    count = std::max<std::size_t>(count, std::ranges::count(runs, 0, &SortedRun::level));
  const bool has_period = options.Has(option::kDeltaCommits);
  const std::int64_t newer = std::ssize(runs) - (runs.back().level == top ? 1 : 0);
  if ((has_period || table.layout().changelog == Changelog::kFullCompaction) &&
      newer >= (has_period ? options.Number(option::kDeltaCommits) : 1))
    count = runs.size();
  const auto has_deletes = [](const Entry* file) { return file->delete_rows != 0; };
  const auto is_clean = [&](const Entry* file) {
    return !has_deletes(file) && locator.VectorOf(file->name) == nullptr &&
           !HasValuesToErase(*file, table, how);
  };
  if (count == 0 || (newer == 0 && std::ranges::all_of(files, is_clean))) return {};
  // Except under deduplicate, a delete and a later row merge into a row that no longer hides the key's older
  // rows. So if there are deletes, all runs are merged, unless a lookup finds those rows.
  if (MergeEngine::KindOf(options) != MergeEngine::Kind::kDeduplicate && !table.layout().compacts_by_lookup &&
      MergeEngine::HonoursDeletes(options) && std::ranges::any_of(files, has_deletes))
    count = runs.size();
  // The result needs a level above 0, and lower than that of every run that is left out.
  while (count < runs.size() && runs[count].level <= 1) ++count;
  ChosenRuns chosen{.level = count == runs.size() ? top : runs[count].level - 1};
  for (std::size_t i = 0; i < runs.size(); ++i)
    std::ranges::copy(runs[i].files, std::back_inserter(i < count ? chosen.files : chosen.older));
  return chosen;
}

std::vector<Entries> ChooseSmallFiles(Entries files, const PaimonTable& table, const FileLocator& locator,
                                      std::int64_t small_size, Compaction how) {
  const bool ordered = table.layout().buckets > 0;
  if (ordered) std::ranges::stable_sort(files, {}, &Entry::min_sequence);
  std::vector<Entries> groups(1);
  const auto is_purged = [&](const Entry* file) {
    return (how != Compaction::kIfDue && locator.VectorOf(file->name) != nullptr) ||
           HasValuesToErase(*file, table, how);
  };
  for (const Entry* file : files) {
    if (file->size < small_size || is_purged(file)) {
      groups.back().push_back(file);
    } else if (ordered) {
      groups.emplace_back();
    }
  }
  const std::int64_t due = table.options().Number(ordered ? option::kMinSmallFiles : option::kMaxSmallFiles);
  for (Entries& group : groups) {
    if (how != Compaction::kIfDue) continue;
    if (std::ssize(group) < due) group.clear();
    // An old file waits until the newer ones outweigh it, so each row is rewritten only a few times.
    std::int64_t rest = 0;
    for (const Entry* file : group) rest += file->size;
    while (group.size() > 2) {
      rest -= group[0]->size;
      if (group[0]->size <= rest) break;
      group.erase(group.begin());
    }
  }
  std::erase_if(groups, [&](const Entries& group) {
    return group.size() < 2 && std::ranges::none_of(group, is_purged);
  });
  return groups;
}

}  // namespace lochan::paimon

#include <ranges>

#include "base/tasks/task_window.h"
#include "storage/stores.h"
#include "table/directory/history/commit_history.h"
#include "table/directory/read/read_view.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

// Turns commits into entries of the history. Give it the newest first.
class HistoryBuilder {
 public:
  explicit HistoryBuilder(const CommitHistory& history) : history_(history) {}

  void Add(const PastCommit& commit) {
    const CommitRecord& record = *commit.record;
    const bool is_published = commit.outcome == CommitLog::Outcome::kPublished;
    const bool is_shown = !record.operation.empty();
    HistoryEntry entry{commit.number,
                       record.time_millis,
                       {record.operation + (is_published ? "" : " (unfinished)"), record.user},
                       CommitKeyOf(record.commit_id)};
    entry.is_restorable =
        is_published && !is_cut_off_ && unkept_.empty() && commit.number >= history_.state().oldest_version;
    is_cut_off_ = is_cut_off_ || !is_published || !record.covers.empty();
    entry.rows_added = entry.rows_removed = 0;

    PartitionSet partitions;
    for (const DirectoryChange& change : record.changes) {
      if (change.data != DirectoryChange::Data::kUntouched && !change.values.empty())
        partitions.insert(change.values);
      AddNewFiles(change, entry);
      if (record.keeping != CommitRecord::Keeping::kInHistory) {
        for (const FileInfo* file : change.RemovedDataFiles()) unkept_.insert(file->path);
      }
      if (is_shown && !record.keeps_rows && !record.rows_removed) CountRemovedRows(change, entry);
    }
    if (!is_shown) return;

    for (const Partition& values : partitions)
      entry.partitions.push_back(history_.table().names().Display(values));
    if (record.rows_added || record.keeps_rows) entry.rows_added = record.rows_added.value_or(0);
    if (record.rows_removed) entry.rows_removed = record.rows_removed;
    entries_.push_back(std::move(entry));
    statement_paths_.push_back(history_.StatementPath(commit.number, record.staged_by));
  }

  std::vector<HistoryEntry> Finish(bool with_statements) && {
    for (const std::size_t entry : uncounted_ | std::views::values) entries_[entry].rows_removed.reset();
    const DirectoryTable& table = history_.table();
    ForEach(table.context(), RequestWidth(table.location()), with_statements ? entries_.size() : 0,
            [&](std::size_t i) {
              entries_[i].note.statement = table.storage()->ReadAll(statement_paths_[i]).value_or("");
            });
    return std::move(entries_);
  }

 private:
  // The rows of a file are known from the commit that added it, and so count for the later one that removed
  // it.
  void AddNewFiles(const DirectoryChange& change, HistoryEntry& entry) {
    for (std::size_t i = 0; i < change.new_files.size(); ++i) {
      const std::optional<std::int64_t> rows = i < change.new_rows.size() ? change.new_rows[i] : std::nullopt;
      AddCount(entry.rows_added, rows);
      unkept_.erase(change.new_files[i].path);
      if (const auto removal = uncounted_.extract(change.new_files[i].path))
        AddCount(entries_[removal.mapped()].rows_removed, rows);
    }
    if (change.registers) entry.rows_added.reset();
  }

  void CountRemovedRows(const DirectoryChange& change, HistoryEntry& entry) {
    if (change.rows_removed || (change.data == DirectoryChange::Data::kDropped && change.custom_location)) {
      AddCount(entry.rows_removed, change.rows_removed);
      return;
    }
    for (const FileInfo* file : change.RemovedDataFiles()) {
      if (!uncounted_.emplace(file->path, entries_.size()).second) entry.rows_removed.reset();
    }
  }

  const CommitHistory& history_;
  std::vector<HistoryEntry> entries_;
  std::vector<std::string> statement_paths_;
  std::set<std::string> unkept_;  // Files of the version reached, which a later commit deleted.
  std::map<std::string, std::size_t>
      uncounted_;            // Removed files of unknown rows, with the entry that removed each.
  bool is_cut_off_ = false;  // A later commit was never finished, or took over from such a one.
};

}  // namespace

// It waits for no open commit, so that the history can be read when something has gone wrong.
std::vector<HistoryEntry> DirectoryTable::ListHistory(
    const std::function<bool(std::string_view column)>& is_needed) const {
  const CommitHistory history(*this);
  HistoryBuilder builder(history);
  history.Walk(history.state().newest_settled(), 1, [&](const PastCommit& commit) {
    if (commit.record) builder.Add(commit);
    return !commit.starts_history();
  });
  return std::move(builder).Finish(is_needed("statement"));
}

}  // namespace lochan

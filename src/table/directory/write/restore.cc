#include <ranges>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/memory_shares.h"
#include "table/directory/commit/commit.h"
#include "table/directory/history/rewind.h"
#include "table/directory/read/read_view.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/write.h"
#include "table/scan/plan_rows.h"
#include "table/write/marker_rule.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

// One directory as it is, and as it was. It is missing on a side where it was not part of the table.
struct DirectoryVersions {
  const PartitionDirectory* now = nullptr;
  const PartitionDirectory* then = nullptr;
  std::vector<FileInfo> removed;
  std::vector<FileInfo> staying;
  std::vector<FileInfo> returning;
  std::vector<std::optional<std::int64_t>> returning_rows;
  std::optional<std::int64_t> staying_rows = 0;

  const PartitionDirectory& any() const { return now != nullptr ? *now : *then; }
  bool changes_registration() const { return any().custom_location && (now == nullptr || then == nullptr); }
};

PartitionSet PartitionsChangedBy(const std::vector<PastCommit>& commits) {
  PartitionSet partitions;
  for (const PastCommit& commit : commits) {
    for (const DirectoryChange& change : commit.record->changes) {
      if (change.data != DirectoryChange::Data::kUntouched) partitions.insert(change.values);
    }
  }
  return partitions;
}

[[noreturn]] void FailForeignFile(const DirectoryTable& table, const FileInfo& file, std::int64_t version) {
  Fail(ErrorCode::kConflict,
       "Another tool wrote {} after version {} of {}, and the history does not cover that. Move the file "
       "away, or "
       "leave its partition out with WHERE.",
       file.path, version, table.name());
}

// Rewritten rows go where the table has their partition now. So a partition that has left a location of its
// own would come back elsewhere, and leave its old files behind.
void RefuseMovedLocations(const DirectoryTable& table, const std::vector<PastCommit>& commits,
                          const PartitionSet& chosen) {
  for (const PastCommit& commit : commits) {
    for (const DirectoryChange& change : commit.record->changes) {
      if (change.data != DirectoryChange::Data::kDropped || !change.custom_location ||
          !chosen.contains(change.values))
        continue;
      Fail(ErrorCode::kUnsupported,
           "Commit {} dropped {}, and the files that it left in {} have the table's old columns. Leave that "
           "partition out with WHERE, and copy its rows with INSERT ... FROM {} VERSION AS OF {}.",
           commit.number, table.Describe(change.values), change.path, table.name(), commit.number - 1);
    }
  }
}

// Across a change of columns the old files no longer fit the table, so their rows are written anew. That
// change has rewritten every file, so any of another tool's is later.
WriteSummary RestoreByRewriting(const DirectoryTable& table, const RestoreRequest& request,
                                const PartitionSet& chosen) {
  const ScanFilter filter = FilterFor(chosen);
  const std::unique_ptr<ScanPlan> now = table.Plan(filter);
  std::vector<RemovedFile> removed;
  for (std::size_t i = 0; i < now->file_count(); ++i) {
    if (FindJobMark(FileNameOf(now->file(i).path)).empty())
      FailForeignFile(table, now->file(i), request.version);
    removed.push_back({now->partition_of(i), now->file(i)});
  }
  const std::shared_ptr<const Table> past = table.PastAt(request.version).rows;
  std::unique_ptr<ScanPlan> then = past->Plan(filter);
  if (table.services().dry_run) {
    WriteSummary summary{.table = table.name(),
                         .files = static_cast<std::int64_t>(then->file_count()),
                         .deleted_files = std::ssize(removed)};
    for (const Partition& values : chosen) {
      if (!values.empty()) summary.partitions.push_back(table.names().Display(values));
    }
    return summary;
  }
  const std::unique_ptr<RowSource> rows =
      ReadAllColumns(past, std::move(then), table.context(), MemoryShares(table.options()).read_ahead);
  return table.Write({.kind = WriteMode::Kind::kRewrite, .removed_files = &removed}, rows.get());
}

// RESTORE: a commit that removes the files added since a version, and publishes copies of those removed
// since.
class DirectoryRestore {
 public:
  DirectoryRestore(const DirectoryTable& table, const RestoreRequest& request,
                   const std::vector<PastCommit>& commits, const PartitionSet& chosen)
      : table_(table), request_(request) {
    const PartitionSelector selector = PartitionSelector::Under({chosen.begin(), chosen.end()});
    now_ = ListVersion(table, selector);
    NoteRead(table, now_.directories, [&table, selector] { return ListPartitions(table, selector); });
    then_ = Rewind(table, now_, commits, selector);
    Compare();
    if (!directories_.empty()) RefuseLaterForeignFiles(commits.back());
  }

  WriteSummary Run() {
    WriteSummary summary{table_.name()};
    PartitionSet partitions;
    for (const DirectoryVersions& directory : directories_) {
      if (!directory.any().values.empty()) partitions.insert(directory.any().values);
      summary.deleted_files += std::ssize(directory.removed);
      summary.files += std::ssize(directory.returning);
      for (const FileInfo& file : directory.returning) summary.bytes += file.size;
    }
    for (const Partition& values : partitions) summary.partitions.push_back(table_.names().Display(values));
    if (summary.deleted_files > 0) summary.deleted_rows.reset();
    if (table_.services().dry_run || directories_.empty()) return summary;

    table_.CheckWrite({WriteMode::Kind::kOverwrite});
    StagedWrite write(table_, table_.NewJobId());
    return DiscardingUnlessPublished(table_, write, [&] {
      Timed(summary.phases, "stage", [&] { StageReturningFiles(write); });
      const auto plan = [&](const CommitLog& /*log*/, const LogState& state) -> std::optional<CommitRecord> {
        if (HasReceipt(table_)) return std::nullopt;
        CheckReadsAreCurrent(table_);
        CheckNoOtherPartitionChanged(state);
        CommitRecord record = MakeRecord(write);
        CheckCanDelete(table_, record.changes);
        write.keeper->Complete(record);
        return record;
      };
      if (!Commit(table_, *write.job, plan, summary)) return WriteSummary{table_.name(), true};
      for (const DirectoryVersions& directory : directories_) {
        for (const std::optional<std::int64_t>& rows : directory.returning_rows)
          summary.rows += rows.value_or(0);
      }
      return summary;
    });
  }

 private:
  void Compare() {
    std::map<std::string_view, DirectoryVersions> by_path;
    for (const PartitionDirectory& directory : now_.directories) by_path[directory.path].now = &directory;
    for (const PartitionDirectory& directory : then_.directories) by_path[directory.path].then = &directory;
    for (DirectoryVersions& directory : by_path | std::views::values) {
      std::set<std::string> wanted;
      for (const FileInfo& file :
           directory.then != nullptr ? directory.then->files : std::vector<FileInfo>()) {
        wanted.insert(IdentityOf(file));
        if (then_.kept.contains(IdentityOf(file))) directory.returning.push_back(file);
      }
      for (const FileInfo& file : directory.now != nullptr ? directory.now->files : std::vector<FileInfo>())
        (wanted.contains(IdentityOf(file)) ? directory.staying : directory.removed).push_back(file);
      if (directory.changes_registration()) CheckCanChangeRegistration(directory);
      if (directory.changes_registration() || !directory.removed.empty() || !directory.returning.empty())
        directories_.push_back(std::move(directory));
    }
  }

  // The files at a custom location are the user's, so a partition there is only registered or unregistered.
  void CheckCanChangeRegistration(DirectoryVersions& directory) const {
    directory.removed.clear();
    if (directory.then == nullptr) return;
    request_.check_location(directory.then->path);
    std::vector<PartitionDirectory> listed = {
        {directory.then->values, directory.then->name, directory.then->path, true}};
    ListFiles(table_, listed);
    if (directory.returning.empty() && listed[0].files.size() == directory.then->files.size()) return;
    Fail(ErrorCode::kUnsupported,
         "{} was at {}, and has been both changed and dropped since. Restore it in two steps: first to the "
         "version "
         "before its drop, and then to version {}.",
         table_.Describe(directory.then->values), directory.then->path, request_.version);
  }

  // Such a file is not in the history, so the partition would be neither as it was nor as it is.
  void RefuseLaterForeignFiles(const PastCommit& first_undone) const {
    const std::optional<PastCommit> target =
        request_.version > 0 ? CommitHistory(table_).Find(request_.version) : std::nullopt;
    const std::int64_t millis = (target ? target->closed_millis : first_undone.closed_millis)
                                    .value_or(first_undone.record->time_millis);
    for (const DirectoryVersions& directory : directories_) {
      if (directory.changes_registration()) continue;
      const auto is_later = [&](const FileInfo& file) {
        return FindJobMark(FileNameOf(file.path)).empty() && file.modified_millis > millis;
      };
      if (const auto found = std::ranges::find_if(directory.staying, is_later);
          found != directory.staying.end())
        FailForeignFile(table_, *found, request_.version);
      if (const auto found = std::ranges::find_if(directory.returning, is_later);
          found != directory.returning.end()) {
        Fail(ErrorCode::kConflict,
             "Another tool wrote {} after version {} of {}, and a later commit replaced it, so the history "
             "cannot "
             "tell what that version held. Choose a later version, or leave its partition out with WHERE.",
             found->path, request_.version, table_.name());
      }
    }
  }

  // A commit since the listing may have changed a partition that the restore had no reason to list.
  void CheckNoOtherPartitionChanged(const LogState& state) const {
    if (state.newest() == now_.version) return;
    if (!request_
             .choose(PartitionsChangedBy(CommitHistory(table_, state).Since(now_.version, state.newest())))
             .empty())
      table_.FailOutdated("wrote to");
  }

  std::optional<std::int64_t> CountRows(const FileInfo& file) const {
    try {
      return table_.format()->CountRows({table_.storage(), file});
    } catch (const std::exception&) {
      return std::nullopt;  // A damaged file is restored as it was.
    }
  }

  void StageReturningFiles(StagedWrite& write) {
    write.job->AwaitFirstHeartbeat();
    std::vector<std::pair<std::size_t, std::size_t>> files;
    for (DirectoryVersions& directory : directories_) {
      write.keeper->Expect(directory.removed);
      directory.returning_rows.resize(directory.returning.size());
      for (std::size_t i = 0; i < directory.returning.size(); ++i)
        files.emplace_back(write.partitions.size(), i);
      write.partitions.push_back({directory.any(), std::vector<WrittenFile>(directory.returning.size())});
    }
    const std::size_t width = table_.Width(option::kStageThreads);
    try {
      ForEach(
          table_.context(), width, files.size(),
          [&](std::size_t index) {
            const auto [position, i] = files[index];
            DirectoryVersions& directory = directories_[position];
            const FileInfo& file = directory.returning[i];
            const FileInfo kept = RequireKeptFile(*table_.storage(), then_.kept.at(IdentityOf(file)), file);
            directory.returning_rows[i] = CountRows(kept);
            write.partitions[position].files[i].staged = StageKeptFile(
                table_, write.staged_by, index, DirectoryChange::Of(directory.any(), {}), file, kept);
          },
          "copying files");
    } catch (const Error&) {
      for (StagedPartition& partition : write.partitions)
        std::erase_if(partition.files, [](const WrittenFile& file) { return file.staged.path.empty(); });
      throw;
    }

    // For the statistics.
    ForEach(table_.context(), width, table_.registry() != nullptr ? directories_.size() : 0,
            [&](std::size_t i) {
              for (const FileInfo& file : directories_[i].staying)
                AddCount(directories_[i].staying_rows, CountRows(file));
            });
    write.keeper->Await();
  }

  CommitRecord MakeRecord(const StagedWrite& write) const {
    CommitRecord record = CommitRecord::ForStatement(table_);
    for (std::size_t i = 0; i < directories_.size(); ++i)
      record.changes.push_back(ChangeTo(directories_[i], write.partitions[i]));
    return record;
  }

  DirectoryChange ChangeTo(const DirectoryVersions& directory, const StagedPartition& staged) const {
    using enum DirectoryChange::Data;
    DirectoryChange change = DirectoryChange::Of(directory.any(), kRewritten);
    if (directory.changes_registration()) {
      change.registers = directory.then != nullptr;
      change.data = change.registers ? kAdded : kDropped;
      if (change.registers) change.statistics.emplace();
      return change;
    }

    change.old_files = directory.removed;
    if (directory.now != nullptr && directory.now->summary && change.path != table_.location())
      change.old_files.push_back(*directory.now->summary);
    PartitionStatistics total{directory.staying_rows, 0, 0, NowMillis()};
    for (const FileInfo& file : directory.staying) {
      change.staying.push_back(file.path);
      total.Add({0, file.size, 1});
    }
    change.new_rows = directory.returning_rows;
    for (std::size_t i = 0; i < staged.files.size(); ++i) {
      change.new_files.push_back(staged.files[i].staged);
      total.Add({change.new_rows[i], staged.files[i].staged.size, 1});
    }

    const bool has_files = !change.staying.empty() || !change.new_files.empty();
    if (!has_files && !change.values.empty() && !change.custom_location) change.data = kDropped;
    if (table_.registry() != nullptr && change.data != kDropped) change.statistics = total;
    if (directory.now != nullptr) change.old_marker_millis = directory.now->marked_millis;
    const MarkerRule rule{.table_keeps_markers = WritesKeepMarkers(table_),
                          .replaces_rows = true,
                          .was_marked = change.old_marker_millis ||
                                        (directory.then != nullptr && directory.then->marked_millis)};
    change.unmarks = rule.unmarks();
    change.marks = rule.marks() && has_files && !change.custom_location;
    return change;
  }

  const DirectoryTable& table_;
  const RestoreRequest& request_;
  VersionFiles now_;
  VersionFiles then_;
  std::vector<DirectoryVersions> directories_;  // Those that change.
};

}  // namespace

WriteSummary DirectoryTable::RestoreFiles(const RestoreRequest& request) const {
  const std::vector<PastCommit> commits = CommitsSince(*this, request.version);
  const PartitionSet chosen = request.choose(PartitionsChangedBy(commits));
  if (std::ranges::any_of(commits,
                          [](const PastCommit& commit) { return commit.record->redefinition.has_value(); })) {
    RefuseMovedLocations(*this, commits, chosen);
    return RestoreByRewriting(*this, request, chosen);
  }
  return DirectoryRestore(*this, request, commits, chosen).Run();
}

}  // namespace lochan

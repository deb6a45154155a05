#include "table/directory/commit/undo_stuck.h"

#include <ranges>

#include "base/tasks/task_window.h"
#include "table/directory/commit/redefine.h"
#include "table/directory/history/kept_files.h"

namespace lochan {
namespace {

struct GoneFile {
  std::size_t change;
  const FileInfo* file;
};

std::vector<GoneFile> FindGoneFiles(const CommitRecord& stuck, const Inspection& found) {
  std::vector<GoneFile> gone;
  for (std::size_t i = 0; i < stuck.changes.size(); ++i) {
    const auto left =
        std::ranges::to<std::set>(found.rest.changes[i].old_files | std::views::transform(&FileInfo::path));
    for (const FileInfo* file : stuck.changes[i].RemovedDataFiles()) {
      if (!left.contains(file->path)) gone.push_back({i, file});
    }
  }
  return gone;
}

}  // namespace

bool CanUndo(const DirectoryTable& table, std::int64_t number, const CommitRecord& stuck,
             const Inspection& found) {
  const std::vector<GoneFile> gone = FindGoneFiles(stuck, found);
  const bool is_kept =
      stuck.keeping != CommitRecord::Keeping::kNotAtAll || (stuck.redefinition && gone.empty());
  const auto is_clean = [](const Inspection::Finding& finding) { return finding.foreign.empty(); };
  if (!is_kept || !std::ranges::all_of(found.findings, is_clean)) return false;
  std::atomic<bool> is_whole = true;
  ForEach(table.context(), table.Width(option::kListParallelism), gone.size(), [&](std::size_t i) {
    const auto& [change, file] = gone[i];
    if (!FindKeptFile(*table.storage(), PlaceOf(table, number, stuck, stuck.changes[change], *file), *file))
      is_whole = false;
  });
  return is_whole;
}

std::optional<Redefinition> UndoOfRedefinition(const DirectoryTable& table, std::int64_t number,
                                               const CommitRecord& stuck) {
  if (!stuck.redefinition || !IsRedefinedBy(table, number)) return std::nullopt;
  return Redefinition{stuck.redefinition->after, stuck.redefinition->before};
}

CommitRecord StageUndo(const DirectoryTable& table, const Job& job, std::int64_t number,
                       const CommitRecord& stuck, const Inspection& found) {
  std::vector<PartitionDirectory> directories;
  for (const DirectoryChange& change : stuck.changes)
    directories.push_back({change.values, change.name, change.path, change.custom_location});
  ListFiles(table, directories);

  CommitRecord undo{.staged_by = job.id(), .operation = "RECOVER", .user = table.services().note.user};
  undo.redefinition = UndoOfRedefinition(table, number, stuck);
  // The rows are again those that the markers vouched for.
  undo.keeps_rows = true;
  for (std::size_t i = 0; i < stuck.changes.size(); ++i) {
    const DirectoryChange& done = stuck.changes[i];
    DirectoryChange& change =
        undo.changes.emplace_back(DirectoryChange::Of(directories[i], DirectoryChange::Data::kRewritten));
    // All its new files are named, since one may yet be published late.
    for (const StagedFile& file : done.new_files) change.old_files.push_back({file.path, file.size});
    const auto added = std::ranges::to<std::set>(done.new_files | std::views::transform(&StagedFile::path));
    for (const FileInfo& file : directories[i].files) {
      if (!added.contains(file.path)) change.staying.push_back(file.path);
    }
    change.unmarks = done.unmarks;
    change.marks = done.old_marker_millis.has_value();
    change.old_marker_millis = done.old_marker_millis;
  }

  const std::vector<GoneFile> gone = FindGoneFiles(stuck, found);
  std::vector<StagedFile> staged(gone.size());
  ForEach(table.context(), table.Width(option::kStageThreads), gone.size(), [&](std::size_t i) {
    const DirectoryChange& done = stuck.changes[gone[i].change];
    const FileInfo& file = *gone[i].file;
    staged[i] =
        StageKeptFile(table, job.id(), i, done, file,
                      RequireKeptFile(*table.storage(), PlaceOf(table, number, stuck, done, file), file));
  });
  for (std::size_t i = 0; i < gone.size(); ++i)
    undo.changes[gone[i].change].new_files.push_back(std::move(staged[i]));
  for (DirectoryChange& change : undo.changes) {
    if (table.registry() != nullptr && (!change.staying.empty() || !change.new_files.empty()))
      change.statistics.emplace();
  }
  return undo;
}

}  // namespace lochan

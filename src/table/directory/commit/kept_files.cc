#include "table/directory/commit/kept_files.h"

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/files/listing_rule.h"
#include "table/scan/keyed_projection.h"

#include <set>

namespace lochan {
namespace {

constexpr std::string_view kHeldName = "_held";

std::vector<FileInfo> AllKeptFiles(const DirectoryTable& table) {
  return ListAll(*table.storage(), {.prefix = KeptDirectory(table, ""), .recursive = true}).files;
}

// It has no suffix, so no pattern such as `**/*.parquet` matches it. The job's id in it lets a sweep find a
// copy that was never finished. It does not depend on where the table is.
std::string KeptPath(const DirectoryTable& table, const std::string& job, std::string_view file) {
  if (IsWithin(file, table.location())) file.remove_prefix(table.location().size());
  return Format("{}/{}-{}", KeptDirectory(table, job), job, Digest(file));
}

// Stages the copy of `old` beside where it was. Its name must be new, since a late delete may still hit the
// old.
StagedFile StageKeptFile(const DirectoryTable& table, const Job& job, const std::string& kept_by,
                         const DirectoryChange& change, const FileInfo& old) {
  const std::optional<FileInfo> kept = table.storage()->Stat(KeptPath(table, kept_by, old.path));
  if (!kept) {
    Fail(ErrorCode::kNotFound,
         "The copy of {} in {} is gone. Run {} with --abandon, which says what is lost.", old.path,
         KeptDirectory(table, kept_by), table.RecoverCommand());
  }
  // The end of its name says how it is compressed.
  const std::string path =
      Format("{}/{}{}-{}", ParentOf(old.path), table.options().Text(option::kFilePrefix),
             NewIdWithMarkOf(job.id()), old.path.substr(old.path.find_last_of("/-") + 1));
  return StageCopy(*table.storage(), *kept, path,
                   StagingDirectory(table, change.path, change.custom_location, job.id()));
}

}  // namespace

std::string KeptDirectory(const DirectoryTable& table, std::string_view job) {
  return Format("{}/_lochan/kept/{}", table.location(), job);
}

bool KeepFiles(const DirectoryTable& table, const std::string& job, const std::vector<RemovedFile>& files) {
  // The rows of one file can move to any partition, so it is all of them or none.
  const auto stages_uploads = [](const RemovedFile& removed) {
    return !AbilitiesOf(removed.file.path).stages_in_files;
  };
  if (std::ranges::none_of(files, stages_uploads)) return false;
  const std::string hidden = StagingDirectory(table, "", false, job);
  ForEach(
      table.context(), table.Width(option::kStageThreads), files.size(),
      [&](std::size_t i) {
        ReadListed([&] {
          CopyFile(*table.storage(), files[i].file, KeptPath(table, job, files[i].file.path), hidden);
        });
      },
      "keeping the old files");
  return true;
}

bool HasKeptFiles(const DirectoryTable& table, const CommitRecord& record) {
  std::set<std::string> kept;
  for (FileInfo& file :
       ListAll(*table.storage(), {.prefix = KeptDirectory(table, record.staged_by) + "/"}).files)
    kept.insert(std::move(file.path));
  const auto has_copy = [&](const FileInfo& old) {
    return FileNameOf(old.path) == kSummaryName || kept.contains(KeptPath(table, record.staged_by, old.path));
  };
  return std::ranges::all_of(record.changes, [&](const DirectoryChange& change) {
    return std::ranges::all_of(change.old_files, has_copy);
  });
}

void DeleteKeptFiles(const DirectoryTable& table, const std::string& job) {
  std::vector<std::string> paths;
  for (FileInfo& file : ListAll(*table.storage(), {.prefix = KeptDirectory(table, job) + "/"}).files)
    paths.push_back(std::move(file.path));
  DeleteFiles(*table.storage(), paths, table.context().IgnoringFirstCancel(),
              table.Width(option::kCleanupThreads));
}

void HoldKeptFiles(const DirectoryTable& table) {
  std::set<std::string> directories;
  for (const FileInfo& file : AllKeptFiles(table)) directories.emplace(ParentOf(file.path));
  for (const std::string& directory : directories)
    table.storage()->Write(Format("{}/{}", directory, kHeldName), "");
}

std::vector<std::string> HeldDirectories(const DirectoryTable& table) {
  std::vector<std::string> directories;
  for (const FileInfo& file : AllKeptFiles(table)) {
    if (FileNameOf(file.path) == kHeldName) directories.emplace_back(ParentOf(file.path));
  }
  return directories;
}

CommitRecord StageUndo(const DirectoryTable& table, const Job& job, const CommitRecord& stuck,
                       const Inspection& found) {
  std::vector<PartitionDirectory> directories;
  for (const DirectoryChange& change : stuck.changes)
    directories.push_back({change.values, change.name, change.path, change.custom_location});
  ListFiles(table, directories);

  CommitRecord undo{.staged_by = job.id()};
  for (std::size_t i = 0; i < stuck.changes.size(); ++i) {
    const DirectoryChange& done = stuck.changes[i];
    DirectoryChange& change =
        undo.changes.emplace_back(DirectoryChange::Of(directories[i], DirectoryChange::Data::kRewritten));
    // All its new files are named, since one may yet be published late.
    for (const StagedFile& file : done.new_files) change.old_files.push_back({file.path, file.size});
    for (const FileInfo& file : directories[i].files) {
      if (!std::ranges::contains(done.new_files, file.path, &StagedFile::path))
        change.staying.push_back(file.path);
    }
    for (const FileInfo& old : done.old_files) {
      if (!std::ranges::contains(found.rest.changes[i].old_files, old.path, &FileInfo::path) &&
          FileNameOf(old.path) != kSummaryName)
        change.new_files.push_back(StageKeptFile(table, job, stuck.staged_by, done, old));
    }
    change.unmarks = done.unmarks;
    change.marks = done.old_marker_millis.has_value();
    if (done.statistics && (!change.staying.empty() || !change.new_files.empty()))
      change.statistics.emplace();
  }
  return undo;
}

}  // namespace lochan

#include "table/iceberg/maintain/unused_files.h"

#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/files/other_formats.h"
#include "table/iceberg/kind.h"
#include "table/iceberg/maintain/reachable.h"
#include "table/iceberg/maintain/recover.h"
#include "table/iceberg/write/metadata_store.h"
#include "table/job/job.h"

namespace lochan::iceberg {
namespace {

constexpr std::chrono::milliseconds kOrphanGrace = std::chrono::days(3);

// Without hidden files, and without those of any table that lies inside. It follows no link.
std::vector<FileInfo> ListOwnFiles(const IcebergTable& table) {
  const std::string& root = table.location();
  const auto list = [&](const std::string& directory) {
    std::vector<FileInfo> found =
        ListAll(*table.storage(),
                {.prefix = directory + "/", .recursive = true, .skip_hidden = true, .links_as_files = true})
            .files;
    std::erase_if(found, [&](const FileInfo& file) {
      return file.path.size() <= directory.size() ||
             std::ranges::any_of(Split(std::string_view(file.path).substr(directory.size() + 1), '/'),
                                 IsHiddenName);
    });
    return found;
  };
  std::vector<FileInfo> files = list(root);
  std::set<std::string> others;
  for (const FileInfo& file : files) {
    if (const std::optional<std::string_view> other = FindOtherFormat(file.path);
        other && *other != root && IsWithin(*other, root))
      others.emplace(*other);
  }
  std::erase_if(files, [&](const FileInfo& file) {
    return std::ranges::any_of(others, [&](const std::string& other) { return IsWithin(file.path, other); });
  });
  std::ranges::move(list(JoinPath(root, kMigrationDirectory)), std::back_inserter(files));
  return files;
}

// A path in use that the listing lacks may be another spelling of one that it has. So that name is spared
// everywhere.
void LeaveOutUsed(std::vector<FileInfo>& files, PathSet in_use) {
  std::erase_if(files, [&](const FileInfo& file) { return in_use.erase(file.path) > 0; });
  std::unordered_set<std::string_view> names;
  for (const std::string& path : in_use) names.insert(FileNameOf(path));
  std::erase_if(files, [&](const FileInfo& file) { return names.contains(FileNameOf(file.path)); });
}

// The metadata files that the table is known to have had, by their numbers.
std::map<std::int64_t, std::string> LineOf(const LocatedTable& head,
                                           const std::vector<LocatedTable>& earlier) {
  std::map<std::int64_t, std::string> names;
  const auto add = [&](std::string_view file) {
    names.emplace(NumberOfMetadataFile(file).value_or(-1), FileNameOf(file));
  };
  const auto add_all = [&](const LocatedTable& table) {
    add(table.file());
    for (const nlohmann::json& entry : Optional(*table.metadata().document, "metadata-log"))
      add(entry.value("metadata-file", ""));
  };
  add_all(head);
  std::ranges::for_each(earlier, add_all);
  return names;
}

// Whether a metadata file is newer than those, or has the number of one of them.
bool IsOffLine(std::string_view path, const std::map<std::int64_t, std::string>& line) {
  const std::optional<std::int64_t> number = NumberOfMetadataFile(path);
  if (!number) return true;
  return line.contains(*number) ? line.at(*number) != FileNameOf(path) : *number > line.rbegin()->first;
}

bool IsOfMigration(std::string_view path) { return FileNameOf(ParentOf(path)) == kMigrationDirectory; }

// Fails if a metadata file among `unused` shows that this is not the only table there, or not its only
// catalog. Another engine's failed commit may leave one with the next number, but never a higher one.
// lochan's leaves one only as long as its heartbeat.
void RefuseRivalAmong(const IcebergTable& table, const LocatedTable& head,
                      const std::map<std::int64_t, std::string>& line, const std::vector<FileInfo>& unused,
                      const std::vector<std::string>& running) {
  std::vector<std::string> paths;
  for (const FileInfo& file : unused) {
    if (IsMetadataFile(file.path) && !IsOfMigration(file.path)) paths.push_back(file.path);
  }
  ForEach(table.context(), RequestWidth(table.location()), paths.size(), [&](std::size_t i) {
    if (NumberOfMetadataFile(paths[i]) > NumberOfMetadataFile(head.file()).value_or(INT64_MAX - 1) + 1)
      return;
    const std::string_view mark = FindJobMark(FileNameOf(paths[i]));
    const bool is_fork = !mark.empty() && IsOffLine(paths[i], line) &&
                         !std::ranges::contains(running, mark, MarkOfJob) &&
                         !table.storage()->Stat(RevocationPath(table.location(), mark));
    try {
      const std::string uuid = ReadMetadata(*table.storage(), paths[i]).uuid;
      if (!is_fork && (uuid == head.metadata().uuid || uuid == "null")) paths[i].clear();
    } catch (const Error& error) {
      // A writer may be at it, or have died at it.
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kCorrupt) throw;
      paths[i].clear();
    }
  });
  const auto rival = std::ranges::find_if_not(paths, &std::string::empty);
  if (rival == paths.end()) return;
  Fail(
      ErrorCode::kConflict,
      "{} is of another table in the directory of {}, or of a commit that its catalog does not know. So the "
      "files there may be needed elsewhere, and none was deleted. "
      "If another catalog has taken the table over, maintain it there. If nothing uses that file, delete it.",
      *rival, table.name());
}

bool IsHadoopTable(const IcebergTable& table) {
  return !table.services().catalog.pointer && !table.services().catalog.metadata;
}

void DeleteOldMetadata(const IcebergTable& table, std::vector<std::string> paths) {
  // The writers of a Hadoop table rely on the oldest going first.
  std::ranges::sort(paths, {}, NumberOfMetadataFile);
  if (!IsHadoopTable(table))
    return DeleteFiles(*table.storage(), paths, table.context(), RequestWidth(table.location()));
  for (const std::string& path : paths) {
    table.context().ThrowIfCancelled();
    table.storage()->Delete(path);
  }
}

// Expired files outside the table's directory are never deleted. Once the snapshots are
// gone nothing names them, so lists keep their paths for a later erasure.
std::string ListsOfOutsideFiles(const IcebergTable& table) {
  return JoinPath(table.location(), "_lochan/outside/");
}

void RecordOutsideFiles(const IcebergTable& table, const PathSet& expired) {
  std::string lines;
  for (const std::string& path : expired) {
    if (!IsWithin(path, table.location())) lines += path + "\n";
  }
  if (!lines.empty()) table.storage()->Write(ListsOfOutsideFiles(table) + RandomUuid(), lines);
}

void NoteOutsideFiles(const IcebergTable& table, Erasure& erasure) {
  Storage& storage = *table.storage();
  for (const FileInfo& list : ListAll(storage, {.prefix = ListsOfOutsideFiles(table)}).files) {
    const std::string lines = storage.ReadAll(list.path).value_or("");
    const auto is_there = [&](std::string_view path) {
      return !path.empty() && storage.Stat(std::string(path));
    };
    if (std::ranges::none_of(Split(lines, '\n'), is_there)) {
      storage.Delete(list.path);
      continue;
    }
    erasure.Remains(
        Format("files outside the table's directory, which {} lists. If they are another table's, erase the "
               "rows there. "
               "Otherwise delete the files. To keep them as they are, delete that list",
               list.path));
  }
}

}  // namespace

void CheckHasNoRival(const IcebergTable& table) {
  std::vector<FileInfo> files =
      ListAll(*table.storage(), {.prefix = JoinPath(table.location(), "metadata/")}).files;
  const std::vector<std::string> running = ListJobs(table);
  const std::shared_ptr<const LocatedTable> head = MakeMetadataStore(table)->ReadHead();
  const std::map<std::int64_t, std::string> line = LineOf(*head, {});
  std::erase_if(files, [&](const FileInfo& file) {
    return !IsOffLine(file.path, line) || FileNameOf(file.path) == FileNameOf(head->file());
  });
  RefuseRivalAmong(table, *head, line, files, running);
}

// The files are listed first, then the jobs, and then the metadata is read. So a listed file whose job has no
// heartbeat is either in that metadata or will be in none.
void DeleteUnusedFiles(const IcebergTable& table, const std::vector<LocatedTable>& earlier,
                       Erasure* erasure) {
  Storage& storage = *table.storage();
  std::vector<FileInfo> unused = ListOwnFiles(table);
  const std::vector<std::string> running = ListJobs(table);
  const std::shared_ptr<const LocatedTable> head = MakeMetadataStore(table)->ReadHead();
  PathSet in_use = FilesInUse(table, *head);
  // A service cannot be asked to forget its earlier metadata files, but nothing needs them to be there.
  if (erasure != nullptr && table.services().catalog.metadata) {
    for (const nlohmann::json& entry : Optional(*head->metadata().document, "metadata-log"))
      in_use.erase(head->Resolve(entry.at("metadata-file").get<std::string>()));
  }
  PathSet expired;
  for (const LocatedTable& metadata : earlier) AddFilesOfPast(table, metadata, in_use, expired);
  LeaveOutUsed(unused, in_use);
  RecordOutsideFiles(table, expired);
  const std::map<std::int64_t, std::string> line = LineOf(*head, earlier);
  RefuseRivalAmong(table, *head, line, unused, running);

  std::vector<std::string> doomed;
  std::vector<std::string> old_metadata;
  std::set<std::string> ended_jobs;
  std::vector<std::string> too_young;
  for (FileInfo& file : unused) {
    const std::string_view mark = FindJobMark(FileNameOf(file.path));
    if (IsMetadataFile(file.path) && !IsOffLine(file.path, line)) {
      old_metadata.push_back(std::move(file.path));
    } else if (expired.contains(file.path) || IsOfMigration(file.path)) {
      doomed.push_back(std::move(file.path));
    } else if (IsNamedByJob(file.path)) {
      if (!std::ranges::contains(running, mark, MarkOfJob)) ended_jobs.emplace(mark);
    } else if (IsIcebergFile(file.path)) {
      const bool is_old = storage.Now(file.path) - file.modified_millis > kOrphanGrace.count();
      (is_old ? doomed : too_young).push_back(std::move(file.path));
    }
  }
  DeleteFiles(storage, doomed, table.context(), RequestWidth(table.location()));
  CleanUpAfter(table, {ended_jobs.begin(), ended_jobs.end()});
  // After an erasure, only the old metadata files tell a Hadoop table's running writer that it has lost its
  // race. One of the jobs is this one.
  if (erasure != nullptr && IsHadoopTable(table) && running.size() > 1) {
    erasure->Remains("the old metadata files, which a job that may be alive needs; wait for that job");
  } else {
    DeleteOldMetadata(table, std::move(old_metadata));
  }
  if (erasure == nullptr) return;

  std::erase_if(too_young, IsMetadataFile);
  if (!too_young.empty()) {
    erasure->Remains(
        Format("{} that no snapshot names and that another engine may be writing, such as {}; delete such "
               "files, or wait three days",
               Counted(std::ssize(too_young), "file"), too_young[0]));
  }
  NoteOutsideFiles(table, *erasure);
}

}  // namespace lochan::iceberg

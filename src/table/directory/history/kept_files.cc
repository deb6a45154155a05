#include "table/directory/history/kept_files.h"

#include <filesystem>
#include <set>

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan {
namespace {

constexpr std::string_view kHeldName = "_held";

// A rename cannot cross file systems.
const std::string& RootOfKeptFiles(const DirectoryTable& table, const DirectoryChange& change) {
  return change.custom_location && AbilitiesOf(change.path).has_atomic_rename ? change.path
                                                                              : table.location();
}

}  // namespace

std::string IdentityOf(const FileInfo& file) {
  return Format("{} {} {}", file.path, file.size,
                file.etag.empty() ? std::to_string(file.modified_millis) : file.etag);
}

std::string KeptDirectory(std::string_view root, std::string_view job) {
  return Format("{}/_lochan/kept/{}", root, job);
}

// The name has no suffix, so no pattern such as `**/*.parquet` matches it. The job's id in it lets a sweep
// find a copy that was never finished. It does not depend on where the table is.
std::string KeptPath(std::string_view root, const std::string& job, const FileInfo& file) {
  const std::size_t start = IsWithin(file.path, root) ? root.size() : 0;
  return Format("{}/{}-{}", KeptDirectory(root, job), job, Digest(IdentityOf(file).substr(start)));
}

KeptPlace PlaceOf(const DirectoryTable& table, std::int64_t number, const CommitRecord& record,
                  const DirectoryChange& change, const FileInfo& file) {
  if (record.keeps_as_versions && StoreOf(file.path) == StoreOf(table.location())) return {number};
  return {number, KeptPath(RootOfKeptFiles(table, change), record.staged_by, file)};
}

std::optional<FileInfo> FindKeptFile(Storage& storage, const KeptPlace& place, const FileInfo& file) {
  if (place.path.empty()) {
    for (FileInfo& version : storage.ListOldVersions(file.path)) {
      if (IdentityOf(version) == IdentityOf(file)) return std::move(version);
    }
    return std::nullopt;
  }
  std::optional<FileInfo> kept = storage.Stat(place.path);
  // DROP PARTITION records the size of a link, and not that of its target.
  std::error_code absent;
  if (kept && kept->size != file.size && !std::filesystem::is_symlink(place.path, absent)) kept.reset();
  return kept;
}

FileInfo RequireKeptFile(Storage& storage, const KeptPlace& place, const FileInfo& file) {
  if (std::optional<FileInfo> kept = FindKeptFile(storage, place, file)) return std::move(*kept);
  Fail(ErrorCode::kCorrupt,
       "Commit {0} removed {1}, and {2} is gone. VACUUM, a lifecycle rule or a clean-up may have deleted it. "
       "Choose "
       "version {0} or a later one.",
       place.commit, file.path, place.path.empty() ? "its old version" : "its copy " + place.path);
}

StagedFile StageKeptFile(const DirectoryTable& table, const std::string& job, std::size_t index,
                         const DirectoryChange& change, const FileInfo& file, const FileInfo& kept) {
  // The end of the name says how the file is compressed.
  const std::string_view name = FileNameOf(file.path);
  const std::string path =
      Format("{}/{}{}-{}{}", ParentOf(file.path), table.options().Text(option::kFilePrefix), job, index,
             name.substr(std::min(name.find('.', name.rfind('-') + 1), name.size())));
  return StageCopy(*table.storage(), kept, path,
                   StagingDirectory(table, change.path, change.custom_location, job));
}

void DeleteKeptDirectory(const DirectoryTable& table, const std::string& directory, Held held) {
  std::vector<std::string> paths;
  for (FileInfo& file :
       ListAll(*table.storage(), {.prefix = directory + "/", .links_as_files = true}).files) {
    if (held == Held::kSpare && FileNameOf(file.path) == kHeldName) return;
    paths.push_back(std::move(file.path));
  }
  DeleteFiles(*table.storage(), paths, table.context().IgnoringFirstCancel(),
              table.Width(option::kCleanupThreads));
  table.storage()->RemoveDirectory(directory, Storage::Removal::kIfEmpty);
}

void DeleteKeptFiles(const DirectoryTable& table, const CommitRecord& record, Held held) {
  std::set<std::string_view> roots = {table.location()};
  for (const DirectoryChange& change : record.changes) roots.insert(RootOfKeptFiles(table, change));
  for (const std::string_view root : roots)
    DeleteKeptDirectory(table, KeptDirectory(root, record.staged_by), held);
}

std::optional<std::string> HoldKeptFiles(const DirectoryTable& table, const std::string& job) {
  std::string directory = KeptDirectory(table.location(), job);
  if (ListAll(*table.storage(), {.prefix = directory + "/", .links_as_files = true}).files.empty())
    return std::nullopt;
  table.storage()->Write(JoinPath(directory, kHeldName), "");
  return directory;
}

}  // namespace lochan

#include "table/history/erasure.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/partition_names.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan {

namespace {

// These names are written again and again, and hold no rows. While a bucket's versioning is suspended, the id
// `null` passes to the newest write of a name, so deleting it could delete the current file.
bool MayBeCurrentByNow(const FileInfo& version) {
  const std::string_view name = FileNameOf(version.path);
  return version.version == "null" &&
         (name == "_SUCCESS" || name == "LATEST" || name == "EARLIEST" || name == "version-hint.text" ||
          ParentOf(version.path).ends_with("/_lochan/jobs"));
}

// Heartbeats, markers and the log are deleted all the time, also by VACUUM itself.
bool MayHoldRows(const std::string& path) {
  if (path.contains("/_lochan/"))
    return path.contains("/_lochan/kept/") || FileNameOf(path).contains(".statement-");
  return FileNameOf(path) != "_SUCCESS";
}

// Removes the directories below `directory` that hold no file, if they are in a partition's.
void RemoveEmptyBelow(const TableHandle& table, const std::string& directory, bool is_in_partition,
                      const std::set<std::string>& spared) {
  const ListRequest request{.prefix = directory + "/", .links_as_files = true};
  for (const std::string& child : ListAll(*table.storage(), request).directories) {
    table.context().ThrowIfCancelled();
    const bool has_only_value =
        table.schema().options.Is(option::kValueOnlyPaths, "true") && !IsHiddenName(FileNameOf(child));
    const bool is_named_by_value = is_in_partition || has_only_value || FileNameOf(child).contains('=');
    if (spared.contains(child) || (!is_named_by_value && IsHiddenName(FileNameOf(child)))) continue;
    RemoveEmptyBelow(table, child, is_named_by_value, spared);
    if (is_named_by_value) table.storage()->RemoveDirectory(child, Storage::Removal::kIfEmpty);
  }
}

}  // namespace

void Erasure::RemoveEmptyPartitionDirectories(const std::set<std::string>& spared) const {
  if (AbilitiesOf(table_.location()).has_directories)
    RemoveEmptyBelow(table_, table_.location(), false, spared);
}

void Erasure::NoteLiveJobs() {
  constexpr double kPatienceSeconds = 2;
  JobLiveness liveness(table_, nullptr);
  const Stopwatch waiting;
  for (const std::string& job : ListJobs(table_)) {
    JobLiveness::Status status = liveness.Check(job);
    while (!status.dead && waiting.seconds() < kPatienceSeconds &&
           table_.context().Sleep(kRequestBackoff.AfterWaiting(waiting.elapsed())))
      status = liveness.Check(job);
    if (!status.dead)
      Remains(Format("the files of {}, which began earlier and may be alive; wait for that job", status.who));
  }
}

void Erasure::DeleteOldVersions(const std::vector<std::string>& directories,
                                const std::function<void(std::vector<FileInfo>&)>& spare) {
  Storage& storage = *table_.storage();
  try {
    std::vector<FileInfo> versions;
    for (const std::string& directory : directories)
      std::ranges::move(storage.ListOldVersions(directory + "/"), std::back_inserter(versions));
    std::erase_if(versions, MayBeCurrentByNow);
    if (spare && !versions.empty()) spare(versions);
    ForEach(
        table_.context(), RequestWidth(table_.location()), versions.size(),
        [&](std::size_t i) { storage.DeleteVersion(versions[i]); }, "deleting old versions");
    for (const std::string& directory : directories) {
      const std::optional<std::vector<std::string>> deleted = storage.ListSoftDeleted(directory + "/");
      if (!deleted) {
        Remains(
            "what the bucket's soft delete may keep, which could not be listed; use a service account, not "
            "an HMAC key");
      } else if (std::ranges::any_of(*deleted, MayHoldRows)) {
        Remains("the files that the store's soft delete keeps; wait until its retention has passed");
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kPermissionDenied) throw;
    Remains(Format("the bucket's old versions, which need the permission to list and to delete versions ({})",
                   Split(error.what(), '\n')[0]));
  }
}

void Erasure::Finish() const {
  if (remains_.empty()) return;
  Fail(ErrorCode::kConflict,
       "The deleted rows of {} are not all erased. They may remain in:\n  {}\nThen run VACUUM again.",
       table_.name(), Join(std::vector(remains_.begin(), remains_.end()), "\n  "));
}

}  // namespace lochan

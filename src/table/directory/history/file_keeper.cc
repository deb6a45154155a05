#include "table/directory/history/file_keeper.h"

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "options/history_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/directory/history/kept_files.h"

namespace lochan {

FileKeeper::FileKeeper(const DirectoryTable& table, const Job& job, std::string staged_by)
    : table_(table),
      job_(job),
      staged_by_(std::move(staged_by)),
      keeps_history_(table.options().Number(option::kHistoryRetention) > 0),
      copying_(std::in_place, table.context(), table.Width(option::kStageThreads)) {}

// The job's heartbeat is the write that shows whether the bucket keeps versions. It must also exist before
// any copy does, so that a sweep finds the copies of a dead job.
bool FileKeeper::NeedsCopy(const std::string& path) const {
  if (!keeps() || AbilitiesOf(path).has_atomic_rename) return false;
  job_.AwaitFirstHeartbeat();
  return StoreOf(path) != StoreOf(table_.location()) || !table_.storage()->KeepsVersions(table_.location());
}

void FileKeeper::Copy(const FileInfo& file) {
  const std::string path = KeptPath(table_.location(), staged_by_, file);
  std::unique_lock lock(mutex_);
  if (progress_.copies.contains(path)) return;
  lock.unlock();
  has_begun_ = true;
  CopyFile(*table_.storage(), file, path, StagingDirectory(table_, "", false, staged_by_));
  lock.lock();
  progress_.copies.insert(path);
}

void FileKeeper::Expect(const std::vector<FileInfo>& files) {
  for (const FileInfo& file : files) {
    if (!NeedsCopy(file.path)) continue;
    copying_->Add(0, [this, file] {
      if (!is_stopped_) Copy(file);
    });
  }
}

bool FileKeeper::Claim(const std::string& directory) {
  if (is_shared_) {
    has_begun_ = true;
    const std::string claim =
        Format("{}/claim-{}", KeptDirectory(table_.location(), staged_by_), Digest(directory));
    if (!table_.storage()->Create(claim, "")) return false;
  }
  const std::scoped_lock lock(mutex_);
  progress_.directories.insert(directory);
  return true;
}

void FileKeeper::StartCopies(const std::string& directory, const std::vector<FileInfo>& files) {
  if (files.empty()) {
    const std::scoped_lock lock(mutex_);
    progress_.directories.insert(directory);
    return;
  }
  copying_->Add(0, [this, directory, files] {
    if (!is_stopped_ && Claim(directory)) Expect(files);
  });
}

// `list` runs on another thread, so it must not use the catalog. Its table gives no warnings, since the
// commit's own listing does.
void FileKeeper::ListAndCopy(Lister list, bool is_whole_write) {
  TableServices quiet = table_.services();
  quiet.context.listener = nullptr;
  listing_.push_back(std::async(std::launch::async, [this, list = std::move(list), quiet, is_whole_write] {
    if (!NeedsCopy(table_.location())) return;
    std::vector<FileInfo> all;
    for (PartitionDirectory& directory : list(DirectoryTable(table_.definition(), quiet))) {
      if (is_whole_write) {
        std::ranges::move(directory.files, std::back_inserter(all));
      } else {
        StartCopies(directory.path, directory.files);
      }
    }
    if (is_whole_write) StartCopies("", all);
  }));
}

void FileKeeper::Expect(std::vector<PartitionDirectory> directories) {
  if (!keeps() || !AbilitiesOf(table_.location()).is_remote) return;
  std::unique_lock lock(mutex_);
  std::erase_if(directories, [this](const PartitionDirectory& directory) {
    return progress_.directories.contains(directory.path);
  });
  lock.unlock();
  if (directories.empty()) return;
  ListAndCopy(
      [directories = std::move(directories)](const DirectoryTable& table) mutable {
        ListFiles(table, directories);
        return std::move(directories);
      },
      false);
}

void FileKeeper::Expect(const std::vector<PartitionPattern>& patterns) {
  if (!keeps() || !AbilitiesOf(table_.location()).is_remote || progress_.directories.contains("")) return;
  ListAndCopy(
      [patterns, is_registered = table_.registry() != nullptr,
       directories = RegisteredPartitions(table_, PartitionSelector::WithAny(patterns))](
          const DirectoryTable& table) mutable {
        if (!is_registered) return DiscoverPartitions(table, PartitionSelector::WithAny(patterns));
        // The files at a custom location may be ones that the statement leaves.
        std::erase_if(directories,
                      [](const PartitionDirectory& directory) { return directory.custom_location; });
        ListFiles(table, directories);
        return std::move(directories);
      },
      true);
}

void FileKeeper::Await() {
  for (const std::future<void>& listing : std::exchange(listing_, {})) listing.wait();
  try {
    copying_->Wait();
  } catch (const Error&) {
    copying_.emplace(table_.context(),
                     table_.Width(option::kStageThreads));  // Complete() meets the failure again.
  }
}

void FileKeeper::Stop() {
  is_stopped_ = true;
  Await();
}

void FileKeeper::Assume(Progress progress) {
  progress_.copies.merge(progress.copies);
  progress_.directories.merge(progress.directories);
}

void FileKeeper::Complete(CommitRecord& record) {
  Await();
  std::vector<const FileInfo*> removed;
  for (const DirectoryChange& change : record.changes)
    std::ranges::copy(change.RemovedDataFiles(), std::back_inserter(removed));
  // A staged file on local disk cannot expire, so only open uploads need the old files behind them.
  const bool stages_uploads = std::ranges::any_of(record.changes, [](const DirectoryChange& change) {
    return !change.new_files.empty() && !AbilitiesOf(change.path).stages_in_files;
  });
  needed_.clear();
  if (removed.empty() || (!keeps_history_ && !(holds_only_copy_ && stages_uploads))) return;

  record.keeping = keeps_history_ ? CommitRecord::Keeping::kInHistory : CommitRecord::Keeping::kUntilClosed;
  record.keeps_as_versions = AbilitiesOf(table_.location()).is_remote && !NeedsCopy(table_.location());
  std::erase_if(removed, [&](const FileInfo* file) {
    if (AbilitiesOf(file->path).has_atomic_rename ||
        (record.keeps_as_versions && StoreOf(file->path) == StoreOf(table_.location())))
      return true;
    return progress_.copies.contains(*needed_.insert(KeptPath(table_.location(), staged_by_, *file)).first);
  });
  try {
    ForEach(
        table_.context(), table_.Width(option::kStageThreads), removed.size(),
        [&](std::size_t i) { Copy(*removed[i]); }, "keeping the old files");
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kNotFound) table_.FailOutdated("removed a file of");
    if (error.code() == ErrorCode::kCancelled) throw;
    throw Reworded(error, error.code(),
                   Format("{}\nThat copy was to keep a file that this statement removes.{}", error.what(),
                          holds_only_copy_ ? "" : " With 'history.retention' = '0' none is kept."));
  }
}

void FileKeeper::DeleteSurplus() {
  std::vector<std::string> surplus;
  std::ranges::set_difference(progress_.copies, needed_, std::back_inserter(surplus));
  try {
    DeleteFiles(*table_.storage(), surplus, table_.context().IgnoringFirstCancel(),
                table_.Width(option::kCleanupThreads));
  } catch (const Error& error) {
    table_.context().Warn(Format("{} VACUUM removes those copies.", error.what()));
  }
}

void FileKeeper::Discard() {
  Stop();
  if (has_begun_) DeleteKeptDirectory(table_, KeptDirectory(table_.location(), staged_by_), Held::kDelete);
}

}  // namespace lochan

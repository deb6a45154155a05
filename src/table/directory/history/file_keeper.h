#pragma once

#include <set>

#include "base/tasks/task_window.h"
#include "table/directory/commit/commit_record.h"
#include "table/job/job.h"

namespace lochan {

/// Sees to it that one write keeps the files that it removes. In a bucket without versions that takes copies.
/// They cost time by the byte, so they are made in the background, from the moment that a file is known to
/// go.
///
/// A copy that fails in the background is tried again by Complete(). Use the keeper from one thread.
class FileKeeper {
 public:
  /// `staged_by` is the job that the record will name.
  FileKeeper(const DirectoryTable& table, const Job& job, std::string staged_by);
  FileKeeper(const FileKeeper&) = delete;
  FileKeeper& operator=(const FileKeeper&) = delete;
  ~FileKeeper() { Stop(); }

  /// For a write that has read what it removes, so that its new rows cannot be made again. It then keeps the
  /// old files until its commit is closed, even if the table keeps no history.
  void KeepUntilClosed() { holds_only_copy_ = true; }

  /// These start the copies: of files, of the files in directories, and of those in the partitions that fit.
  void Expect(const std::vector<FileInfo>& files);
  void Expect(std::vector<PartitionDirectory> directories);
  void Expect(const std::vector<PartitionPattern>& patterns);

  /// Waits for the copies that have been started.
  void Await();

  /// For the workers of a shared write. Each directory is then copied by the first worker that comes to it.
  void ShareWithOtherWorkers() { is_shared_ = true; }
  /// What this keeper has done, so that the committer's can skip it.
  struct Progress {
    std::set<std::string> copies;  ///< Their paths.
    std::set<std::string>
        directories;  ///< Those whose files it has copied. "" stands for all that the write names.
  };
  const Progress& progress() const { return progress_; }
  void Assume(Progress progress);

  /// Copies what the record removes and has no copy yet, and says in the record how its files are kept.
  /// Throws as FailOutdated() if a file has changed since it was listed.
  void Complete(CommitRecord& record);

  /// After the commit: deletes the copies that its record did not need. A failure is only a warning.
  void DeleteSurplus();

  /// For a write that is not published: deletes all its copies.
  void Discard();

 private:
  using Lister = std::function<std::vector<PartitionDirectory>(const DirectoryTable&)>;

  bool keeps() const { return keeps_history_ || holds_only_copy_; }
  bool NeedsCopy(const std::string& path) const;
  void ListAndCopy(Lister list, bool is_whole_write);
  void StartCopies(const std::string& directory, const std::vector<FileInfo>& files);
  bool Claim(const std::string& directory);
  void Copy(const FileInfo& file);
  void Stop();

  const DirectoryTable& table_;
  const Job& job_;
  const std::string staged_by_;
  const bool keeps_history_;
  std::atomic<bool> holds_only_copy_ = false;
  bool is_shared_ = false;
  std::atomic<bool> has_begun_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  Progress progress_;
  std::set<std::string> needed_;
  std::optional<TaskWindow> copying_;
  std::vector<std::future<void>> listing_;
};

}  // namespace lochan

#pragma once

#include "lochan/lock.h"
#include "table/directory/commit/commit_log.h"
#include "table/job/job.h"

namespace lochan {

/// The steps after a commit's decision, for its writer or for a job that took it over. Any step may be
/// repeated or arrive late without harm: deletes name exact files, and a staged file can be published only
/// once.
class Completion {
 public:
  /// The arguments must outlive this object. `record` may leave out files that are already deleted or
  /// published. Construct it before the listing of the log that shows that this job owns the commit, since
  /// the age of that listing is counted from here.
  Completion(const CommitLog& log, const CommitRecord& record, CommitOwnership ownership, const Job& job,
             Lock& lock);

  /// Deletes the old files, publishes the new ones and registers the partitions. Stops and returns false on
  /// finding that this job no longer owns the commit. After a failure, another call resumes the work.
  bool Apply(std::vector<WriteSummary::Phase>& phases);
  /// Writes the markers. Returns how many, or nothing if this job no longer owns the commit.
  std::optional<std::int64_t> Mark();
  /// After an abort: puts back the markers that there were.
  void RestoreMarkers();

  void Close(CommitLog::Outcome outcome) const;

 private:
  void TakeOverStuckFiles() const;
  void CleanUp();
  void Publish();
  /// Runs `change` in a catalog transaction that first checks that this job still owns the commit. Returns
  /// false if it does not.
  bool Fenced(const std::function<void(PartitionRegistry&)>& change) const;
  bool WriteMarkers(const std::vector<const DirectoryChange*>& changes);
  void WithdrawOvertakenMarkers(const std::vector<const DirectoryChange*>& changes,
                                const LogState& state) const;

  const CommitLog& log_;
  const DirectoryTable& table_;
  const CommitRecord& record_;
  const CommitOwnership ownership_;
  const Job& job_;
  Lock& lock_;
  const Context context_;
  Stopwatch since_confirmed_;  // Since the log was last asked whether the commit is this job's.
  bool cleaned_up_ = false;
  std::vector<char> published_;  // For each new file, in the record's order.
};

/// Call after changing the registry. Without transactions, a stalled writer's change may have overwritten the
/// registrations of the commits after number `since`, so this applies those again.
void RepeatLaterRegistrations(const CommitLog& log, std::int64_t since);

/// Discards the files, and removes the directories that they were staged in.
void DiscardStaged(const DirectoryTable& table, const std::vector<const StagedFile*>& files);

}  // namespace lochan

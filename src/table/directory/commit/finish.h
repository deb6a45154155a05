#pragma once

#include "lochan/lock.h"
#include "table/directory/commit/commit_log.h"
#include "table/job/job.h"

namespace lochan {

/// The steps after a commit's decision, for its writer or for a job that took it over. Any of them may be
/// repeated, and may come late: they name exact files, and publishing uses a staged file up.
class Completion {
 public:
  /// All must outlive it. `record` may leave out the files that are dealt with already. Make it before the
  /// listing of the log that shows the commit to be this job's.
  Completion(const CommitLog& log, const CommitRecord& record, CommitOwnership ownership, const Job& job,
             Lock& lock);

  /// Deletes, publishes and registers. Returns false, and stops, on finding that the commit is no longer its
  /// own. Called again after a failure, it goes on where it stopped.
  bool Apply(std::vector<WriteSummary::Phase>& phases);
  /// Returns how many partitions it marked, or nothing as above.
  std::optional<std::int64_t> Mark();
  /// After an abort: puts back the markers that there were.
  void RestoreMarkers();

  /// `state` is a listing since the record was added; what it shows to be old is pruned.
  void Close(const LogState& state, CommitLog::Outcome outcome) const;

 private:
  void TakeOverStuckFiles() const;
  void CleanUp();
  void Publish();
  /// Runs `change` in the catalog's transaction, after making sure inside it that the commit is still its
  /// own.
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

/// Call after changing a registry that has no transactions. The change may have landed over those of the
/// commits after number `since`, so theirs are made again.
void RepeatLaterRegistrations(const CommitLog& log, std::int64_t since);

/// Discards the files, and removes the directories that they were staged in.
void DiscardStaged(const DirectoryTable& table, const std::vector<const StagedFile*>& files);

}  // namespace lochan

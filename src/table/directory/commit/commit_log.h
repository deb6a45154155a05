#pragma once

#include "table/directory/commit/commit_record.h"

#include <atomic>

namespace lochan {

/// One commit's state, as far as the names and sizes of its files in the log show it.
struct LogEntry {
  enum class Decision : std::uint8_t { kNone, kGo, kAbort };

  std::int64_t number = 0;
  bool has_record = false;
  Decision decision = Decision::kNone;
  int takeovers = 0;       ///< How many times the commit has been taken over.
  bool published = false;  ///< Only writing the markers and closing remain.
  bool stuck = false;      ///< The commit cannot be finished.
  std::optional<std::int64_t> closed_millis;
  std::vector<std::string> covers;  ///< Files that name the directories which later commits took over.
  std::vector<std::string> files;

  /// The commit was aborted or taken over, so its markers may have been written late or restored.
  bool is_troubled() const { return takeovers > 0 || decision == Decision::kAbort; }
};

/// One listing of the log.
struct LogState {
  std::map<std::int64_t, LogEntry> entries;
  std::map<std::string, FileInfo> revoked;  ///< By job.
  std::vector<FileInfo> temporary_files;
  /// The log has the file that keeps an older lochan away, since that would delete files without keeping
  /// them.
  bool has_format_mark = false;
  /// The oldest version that may be read. What only older ones need may be deleted at any time.
  std::int64_t oldest_version = 0;
  /// The last commit that has changed the table's columns in its catalog.
  std::int64_t columns_version = 0;
  std::vector<std::string> superseded_marks;  ///< The files that gave those two lower values.

  /// The highest number with a record, or 0.
  std::int64_t newest() const;
  /// Whether the commit of that number is in the log. A record that is not the newest, and neither closed
  /// nor stuck, is being pruned, or is that of a writer who took a pruned number.
  bool Holds(std::int64_t number) const;
  /// The newest commit, unless it is closed or stuck. Only the newest can be open.
  const LogEntry* open() const;
  std::vector<const LogEntry*> stuck() const;
  /// The newest commit whose effect on the rows is over.
  std::int64_t newest_settled() const;
  /// The stuck commits, and the open one.
  std::vector<const LogEntry*> Unfinished() const;
};

/// A job's right to act on a commit. `takeovers` is 0 for the commit's writer, and N for the job that created
/// `owner-N`.
struct CommitOwnership {
  std::int64_t number = 0;
  int takeovers = 0;

  /// False once another job has taken the commit over, or it is closed or stuck. Also false if the number was
  /// free only because an old commit of that number had been pruned.
  bool IsCurrent(const LogState& state) const;
};

/// A table's `_lochan/log/`. Every write of a commit's file is create-only. Use it from one thread at a time.
class CommitLog {
 public:
  explicit CommitLog(const DirectoryTable& table) : table_(table) {}

  const DirectoryTable& table() const { return table_; }

  /// Lists the log, normally in one request. Unlike the other methods, this is thread-safe.
  LogState List() const;

  /// A commit's record, which is cached. Null if the record has been pruned.
  std::shared_ptr<const CommitRecord> Read(std::int64_t number) const;
  /// The record of an open or stuck commit, without the directories that later commits have taken over.
  /// Unlike Read(), this checks the locations against the catalog, so the result is safe to act on.
  CommitRecord Remainder(const LogEntry& entry) const;
  /// The job that is to finish an open commit. Nothing if the commit has been pruned.
  std::optional<std::string> OwnerOf(const LogEntry& open) const;
  std::string WhyStuck(std::int64_t number) const;

  /// These two return false if another job was first.
  bool Add(std::int64_t number, const CommitRecord& record) const;
  bool TakeOver(const CommitOwnership& ownership, const std::string& job) const;
  /// Tries to store `wanted`. Returns the decision that stands, which is another job's if that came first, or
  /// kNone if that job's decision has been pruned since.
  LogEntry::Decision Decide(std::int64_t number, LogEntry::Decision wanted) const;

  void MarkPublished(std::int64_t number) const;
  void MarkStuck(std::int64_t number, std::string_view why) const;
  /// Notes that commit `by` has taken over these directories from the stuck commit.
  void Cover(std::int64_t stuck, std::int64_t by, const std::vector<std::string>& names) const;
  /// Forbids the job to start a commit. RevokeJobs() makes sure that the job sees this.
  void Revoke(const std::string& job) const;

  /// These set the LogState fields of the same names, and are thread-safe.
  void MarkFormat() const;
  void MarkOldestVersion(std::int64_t version) const;
  void MarkColumnsVersion(std::int64_t number) const;

  enum class Outcome : std::uint8_t { kPublished, kAborted, kGivenUp };
  /// Reads the text of a commit's `closed` file: its outcome, and the job of its record.
  static std::optional<std::pair<Outcome, std::string>> ParseOutcome(std::string_view text);
  void Close(std::int64_t number, const std::string& job, Outcome outcome) const;
  /// Nothing unless that job's commit of that number is closed.
  std::optional<Outcome> OutcomeOf(std::int64_t number, const std::string& job) const;

  /// As DirectoryTable::HasAbortedCreation(). The second throws if so.
  bool HasAbortedCreation(const LogState& state) const;
  void RefuseAbortedCreation(const LogState& state) const;

  /// The commits of dead writers that this job has finished.
  const std::vector<std::int64_t>& finished() const { return finished_; }
  void NoteFinished(std::int64_t number) const { finished_.push_back(number); }

  /// How many commits the log keeps. Readers look back over the last few, and `lochan wait` over all since
  /// one that was aborted or taken over.
  static constexpr std::int64_t kKept = 8;
  static constexpr std::int64_t kKeptAfterTrouble = 100;

  /// The files that are no longer needed once commit `newest` exists.
  struct Prunable {
    std::vector<const LogEntry*> commits;
    std::vector<std::string> paths;
  };
  static Prunable FindPrunable(const LogState& state, std::int64_t newest);

  /// One of a commit's files, such as its `commit` or its `decision`.
  std::string Path(std::int64_t number, std::string_view part) const;

 private:
  /// Runs a check of a commit's record. If the record is bad, adds its path and the remedy to the error.
  void Check(std::int64_t number, const std::function<void()>& check) const;

  const DirectoryTable& table_;
  mutable std::map<std::int64_t, std::shared_ptr<const CommitRecord>> records_;
  mutable std::vector<std::int64_t> finished_;
  // The number of a decided commit whose record is missing.
  mutable std::atomic<std::int64_t> lost_record_ = 0;
};

}  // namespace lochan

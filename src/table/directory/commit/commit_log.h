#pragma once

#include "table/directory/commit/commit_record.h"

#include <atomic>

namespace lochan {

/// What the names and sizes of one commit's files in the log say of it.
struct LogEntry {
  enum class Decision : std::uint8_t { kNone, kGo, kAbort };

  std::int64_t number = 0;
  bool has_record = false;
  Decision decision = Decision::kNone;
  int takeovers = 0;       ///< How many jobs have taken it over, one from the other.
  bool published = false;  ///< All is done but its markers.
  bool stuck = false;      ///< It cannot be finished.
  std::optional<std::int64_t> closed_millis;
  std::vector<std::string> covers;  ///< The files that say which of its partitions later commits took.
  std::vector<std::string> files;

  /// Something went wrong with it, so its markers may need a closer look.
  bool is_troubled() const { return takeovers > 0 || decision == Decision::kAbort; }
};

/// One listing of the log.
struct LogState {
  std::map<std::int64_t, LogEntry> entries;
  std::map<std::string, FileInfo> revoked;  ///< By job.
  std::vector<FileInfo> litter;             ///< Temporary files.

  /// The highest number with a record, or 0.
  std::int64_t newest() const;
  /// Whether the commit of that number is in the log. A record that is not the newest, and neither closed
  /// nor stuck, is being pruned, or is that of a writer who took a pruned number.
  bool Holds(std::int64_t number) const;
  /// The newest commit, unless it is closed or stuck. Only the newest can be open.
  const LogEntry* open() const;
  std::vector<const LogEntry*> stuck() const;
  /// Both kinds.
  std::vector<const LogEntry*> Unfinished() const;
};

/// A commit, as the job that wrote it or took it over holds it.
struct CommitOwnership {
  std::int64_t number = 0;
  int takeovers = 0;

  /// False once another job has taken it over or closed it, and for a number that was free only because it
  /// had been pruned.
  bool IsCurrent(const LogState& state) const;
};

/// A table's `_lochan/log/`. Every write is create-only. Use it from one thread at a time.
class CommitLog {
 public:
  explicit CommitLog(const DirectoryTable& table) : table_(table) {}

  const DirectoryTable& table() const { return table_; }

  /// One request. Unlike the rest, it is thread-safe.
  LogState List() const;

  /// Null if it has been pruned.
  std::shared_ptr<const CommitRecord> Read(std::int64_t number) const;
  /// The part of an open or stuck commit that no later one has covered. Unlike Read(), it checks the
  /// locations against the catalog, so what it gives may be acted on.
  CommitRecord Remainder(const LogEntry& stuck) const;
  /// The job that is to finish an open commit. Nothing if it has been pruned.
  std::optional<std::string> OwnerOf(const LogEntry& open) const;
  std::string WhyStuck(std::int64_t number) const;

  /// These two return false if another job was first.
  bool Add(std::int64_t number, const CommitRecord& record) const;
  bool TakeOver(const CommitOwnership& ownership, const std::string& job) const;
  /// Returns the decision that stands.
  LogEntry::Decision Decide(std::int64_t number, LogEntry::Decision wanted) const;

  void MarkPublished(std::int64_t number) const;
  void MarkStuck(std::int64_t number, std::string_view why) const;
  void Cover(std::int64_t stuck, std::int64_t by, const std::vector<std::string>& names) const;
  void Revoke(const std::string& job) const;

  enum class Outcome : std::uint8_t { kPublished, kAborted, kGivenUp };
  void Close(std::int64_t number, const std::string& job, Outcome outcome) const;
  /// Nothing unless that job's commit of that number is closed.
  std::optional<Outcome> OutcomeOf(std::int64_t number, const std::string& job) const;

  /// As DirectoryTable::HasAbortedCreation(). The second throws if so.
  bool HasAbortedCreation(const LogState& state) const;
  void RefuseAbortedCreation(const LogState& state) const;

  /// The commits of dead writers that this job has finished.
  const std::vector<std::int64_t>& finished() const { return finished_; }
  void NoteFinished(std::int64_t number) const { finished_.push_back(number); }

  /// The files that are no longer needed once commit `newest` exists.
  std::vector<std::string> Prunable(const LogState& state, std::int64_t newest) const;

 private:
  std::string Path(std::int64_t number, std::string_view part) const;
  /// Runs a check of that commit's record, and says what to do if it fails.
  void Check(std::int64_t number, const std::function<void()>& check) const;

  const DirectoryTable& table_;
  mutable std::map<std::int64_t, std::shared_ptr<const CommitRecord>> records_;
  mutable std::vector<std::int64_t> finished_;
  mutable std::atomic<std::int64_t> lost_record_ =
      0;  // The number of a decided commit whose record is missing.
};

}  // namespace lochan

#pragma once

#include "table/directory/commit/commit_log.h"

namespace lochan {

/// A commit as the log, or its archive, has it.
struct PastCommit {
  std::int64_t number = 0;
  /// An open commit counts as published once it is decided, and else as aborted. A stuck one counts as given
  /// up.
  CommitLog::Outcome outcome = CommitLog::Outcome::kAborted;
  /// By the store's clock. Nothing for a commit that is not closed.
  std::optional<std::int64_t> closed_millis;
  /// Null if the commit was aborted, or if the history starts after it.
  std::shared_ptr<const CommitRecord> record;

  bool is_aborted() const { return outcome == CommitLog::Outcome::kAborted; }
  /// The commit is another table's, or its record is of version 1 or damaged.
  bool starts_history() const { return !is_aborted() && !record; }
};

/// The files in a table's `_lochan/history/` that belong to one commit.
struct HistoryFiles {
  std::optional<FileInfo> archive;  ///< Its record and outcome, once the log has pruned them.
  /// Its statement's text, by the job that staged it. While this file exists, the commit has not expired.
  /// There are several only if a stalled writer took a number that had been pruned.
  std::map<std::string, FileInfo> statements;
};

/// A directory table's commits: the last few in its log, and those before them in `_lochan/history/`.
/// Thread-safe.
class CommitHistory {
 public:
  CommitHistory(const DirectoryTable& table, LogState state) : log_(table), state_(std::move(state)) {}
  /// Lists the log.
  explicit CommitHistory(const DirectoryTable& table) : CommitHistory(table, CommitLog(table).List()) {}

  const DirectoryTable& table() const { return log_.table(); }
  const LogState& state() const { return state_; }

  /// Nothing if the commit is neither in the log nor archived.
  std::optional<PastCommit> Find(std::int64_t number) const;

  /// Visits the commits from `newest` back to `oldest`, until one is missing or `visit` returns false. It
  /// reads several ahead, so do not call it from a task.
  void Walk(std::int64_t newest, std::int64_t oldest, const std::function<bool(PastCommit)>& visit) const;

  /// The commits after `version`, up to `newest`, that were not aborted; newest first. Throws kNotFound,
  /// naming the commit in the way, unless the history reaches back that far.
  std::vector<PastCommit> Since(std::int64_t version, std::int64_t newest) const;

  /// Copies a closed commit of the log to the archive.
  void Archive(const LogEntry& entry) const;

  std::string StatementPath(std::int64_t number, const std::string& staged_by) const;

  /// By number. `kFirstPage` bounds the work, and gives the oldest commits.
  enum class Extent : std::uint8_t { kFirstPage, kAll };
  std::map<std::int64_t, HistoryFiles> ListFiles(Extent extent) const;

 private:
  std::string Directory() const { return table().location() + "/_lochan/history/"; }
  std::string ArchivePath(std::int64_t number) const;
  std::optional<std::string> ReadClosed(const LogEntry& entry) const;
  std::shared_ptr<const CommitRecord> ParseIfOwn(std::string_view text) const;

  const CommitLog log_;
  const LogState state_;
};

/// Throws kNotFound for a version that is older than the log's mark.
void CheckNotExpired(const DirectoryTable& table, const LogState& state, std::int64_t version);

}  // namespace lochan

#pragma once

#include "table/paimon/write/commit.h"
#include "table/write/marker_rule.h"

namespace lochan::paimon {

/// What one commit does to the `_SUCCESS` markers, which in a Paimon table are JSON with `creationTime` and
/// `modificationTime`.
///
/// The markers of the replaced partitions are deleted just before the commit publishes, and new markers are
/// written afterwards. In between, a note in `_lochan/markers/<job>` lists the pending markers, for
/// `lochan wait` and for recovery.
class MarkerChange {
 public:
  /// `filled` are the partitions that the commit leaves complete. With `marks_all` each of them gets a
  /// marker; without, only those whose marker the commit deleted.
  MarkerChange(const PaimonTable& table, Committer& committer, PartitionSet filled, bool marks_all);

  /// These partitions get a marker even if they had none.
  void AlsoMark(const PartitionSet& partitions);

  /// Call before each attempt to publish snapshot `next`. Writes the note, and deletes the markers of
  /// `replaced`.
  void RemoveOld(std::int64_t next, const PartitionSet& replaced);

  /// Whether Finish() has anything to do.
  bool has_work() const { return !pending_.empty() || !emptied_.empty(); }

  /// Call if nothing was published. Restores the deleted markers. A failure is only a warning.
  void RestoreOld();

  /// Call once the commit is published, or has found nothing to change. `published` is the id of its
  /// snapshot, or else of the head. Returns how many markers it wrote.
  std::int64_t Finish(std::int64_t published);

  /// What is still to be done about one partition's marker.
  struct PendingMarker {
    /// When the deleted marker was written, if there was one.
    std::optional<std::int64_t> marked_millis;
    std::int64_t creation_millis = 0;
    bool marks = false;  ///< Whether the partition gets a new marker once the commit is published.
  };
  using PendingMarkers = std::map<std::string, PendingMarker>;  ///< By the partition's name.

 private:
  void DeleteNote();

  const PaimonTable& table_;
  Committer& committer_;
  PartitionSet filled_;
  MarkerRule rule_;  ///< The rule for a partition whose rows are not replaced.
  PendingMarkers pending_;
  std::set<std::string> replaced_;
  std::vector<std::string> emptied_;
  std::int64_t first_attempt_ = 0;  ///< The snapshot id that the first attempt tried.
  bool is_noted_ = false;
};

/// Deletes the markers of those of the partitions that have no file now.
void UnmarkEmptied(const PaimonTable& table, PartitionSet partitions);

/// The jobs, alive or dead, that have a note of pending markers.
std::vector<std::string> ListJobsWithPendingMarkers(const PaimonTable& table);

/// Whether the job has a note of pending markers, and its commit has landed.
bool HasPublished(const PaimonTable& table, const std::string& job);

/// For a job that can no longer commit: finishes its MarkerChange if its commit landed, and otherwise undoes
/// it. Returns how many markers it wrote.
std::int64_t SettleMarkers(const PaimonTable& table, const std::string& job);

}  // namespace lochan::paimon

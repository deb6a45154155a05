#pragma once

#include "table/paimon/write/commit.h"
#include "table/write/marker_rule.h"

namespace lochan::paimon {

/// What one commit does to `_SUCCESS`, which in a Paimon table is JSON with `creationTime` and
/// `modificationTime`.
///
/// The markers of the partitions that it replaces go just before it publishes, and new ones come afterwards.
/// In between, the file `_lochan/markers/<job>` says what is owed, for `lochan wait` and for recovery.
class MarkerChange {
 public:
  /// `filled` are the partitions that the commit leaves complete. Without `marks_all`, only those that lost a
  /// marker get one.
  MarkerChange(const PaimonTable& table, Committer& committer, PartitionSet filled, bool marks_all);

  /// Call before each attempt to publish snapshot `next`.
  void TakeAway(std::int64_t next, const PartitionSet& replaced);

  /// Whether Finish() has anything to do.
  bool has_work() const { return !debts_.empty() || !emptied_.empty(); }

  /// Call if nothing was published. A failure is only a warning.
  void PutBack();

  /// Call once the commit is published, or has found nothing to change. Returns how many it marked.
  std::int64_t Finish(std::int64_t published);

  /// One partition's marker.
  struct Debt {
    std::optional<std::int64_t> marked_millis;  ///< Of the marker that was taken away.
    std::int64_t creation_millis = 0;
    bool marks = false;
  };
  using Debts = std::map<std::string, Debt>;  ///< By the partition's name.

 private:
  void Forget();

  const PaimonTable& table_;
  Committer& committer_;
  PartitionSet filled_;
  MarkerRule rule_;  ///< For a partition whose rows stay.
  Debts debts_;
  std::set<std::string> replaced_;
  std::vector<std::string> emptied_;
  std::int64_t first_attempt_ = 0;  ///< The id of its snapshot.
  bool is_noted_ = false;
};

/// The jobs that owe markers, alive or not.
std::vector<std::string> ListMarkerDebtors(const PaimonTable& table);

/// Whether the commit of such a job has landed.
bool HasPublished(const PaimonTable& table, const std::string& job);

/// Finishes or undoes the MarkerChange of a job that can commit no more. Returns how many markers that
/// writes.
std::int64_t SettleMarkers(const PaimonTable& table, const std::string& job);

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// Which snapshots are kept.
struct Retention {
  /// The table's options.
  static Retention Of(const PaimonTable& table);

  std::int64_t min_count = 1;
  std::int64_t max_count = 1;
  /// Between the two counts, a snapshot expires if its successor was made before this time.
  std::int64_t older_than_millis = 0;
  std::int64_t limit = 0;  ///< The most snapshots that expire at once.
};

/// The snapshots to expire: from `first` up to, but not including, `end`. No consumer needs them.
struct Expiry {
  std::int64_t first = 0;
  std::int64_t end = 0;

  std::int64_t count() const { return end - first; }
};

Expiry FindExpiry(const PaimonTable& table, const Snapshot& latest, const Retention& retention);

/// Deletes the snapshots that are due, and the files that no later snapshot, tag or branch uses. The next
/// expiry deletes what a failure leaves behind. Returns how many snapshots expired.
std::int64_t ExpireSnapshots(const PaimonTable& table, const Snapshot& latest, const Retention& retention);

/// Deletes the files that only these snapshots of a branch used, once the branch itself is gone.
void DeleteFilesOfBranch(const PaimonTable& table, const std::vector<Snapshot>& snapshots);

/// Deletes the files that only a tag used, once the tag itself is gone.
void DeleteFilesOfTag(const PaimonTable& table, const Snapshot& tagged);

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/write/commit.h"
#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

enum class Compaction : std::uint8_t {
  kIfDue,     ///< Only buckets with too many files, and only so many files that rows are seldom rewritten.
  kFull,      ///< Each bucket into one sorted run, or without small files and deleted rows.
  kUnlogged,  ///< As kFull, but with no changelog.
  kErasing,   ///< As kFull, and also without the values of dropped columns.
};

/// Whether a write's rows reach some of the table's readers only through a compaction.
inline bool OwesCompaction(const Layout& layout) {
  return layout.compacts_by_lookup || layout.changelog == Changelog::kFullCompaction;
}

/// Rewrites the files of the buckets that need it. They must be all that those have, and have the vectors of
/// `snapshot`.
Rewritten Rewrite(const PaimonTable& table, const std::optional<Snapshot>& snapshot, const Entries& files,
                  Compaction how, DataFiles& output);

/// Rewrites the partitions' files and commits that. A full compaction first puts postponed rows in their
/// buckets. `changes`, if given, gets the files that were deleted and added. Throws as Committer does.
Committed Compact(const PaimonTable& table, Committer& committer,
                  const std::vector<PartitionPattern>& partitions, Compaction how,
                  std::vector<Entry>* changes = nullptr);

}  // namespace lochan::paimon

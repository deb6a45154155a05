#pragma once

#include "table/paimon/write/commit.h"
#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

enum class Compaction : std::uint8_t {
  kIfDue,  ///< Only buckets with too many files, and only so many files that rows are seldom rewritten.
  kFull,   ///< Each bucket into one sorted run, or without small files.
};

/// Rewrites the files of the buckets that need it. Returns the files to delete, then those to add.
std::vector<Entry> Rewrite(const PaimonTable& table, const Entries& files, Compaction how, DataFiles& output);

/// Rewrites the partitions' files and commits that. `changes`, if given, gets what Rewrite() returned. Throws
/// as Committer does.
Committed Compact(const PaimonTable& table, Committer& committer,
                  const std::vector<PartitionPattern>& partitions, Compaction how,
                  std::vector<Entry>* changes = nullptr);

}  // namespace lochan::paimon

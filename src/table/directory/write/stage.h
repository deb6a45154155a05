#pragma once

#include "lochan/error.h"
#include "table/directory/read/list_partitions.h"
#include "table/job/job.h"
#include "table/write/rolling_writer.h"

namespace lochan {

struct StagedPartition {
  PartitionDirectory directory;
  std::vector<WrittenFile> files;  ///< In the order written.
};

/// Staged files, which no reader can see yet. The holder must commit or discard them.
struct StagedWrite {
  std::unique_ptr<Job> job;
  std::string staged_by;  ///< The id of that job, or of the shared write that it works for.
  std::vector<StagedPartition> partitions;
  double seconds = 0;
  bool keeps_old_files = false;  ///< As in CommitRecord.
};

/// Stages rows that have the table's columns and types. If it throws, it has discarded what it staged.
StagedWrite Stage(const DirectoryTable& table, RowSource& rows, const std::string& shared_job = "");

/// The directory that each partition's new files go to: the one that exists, however it is spelled.
std::vector<PartitionDirectory> PlacePartitions(const DirectoryTable& table,
                                                const std::vector<Partition>& partitions);

/// Discards every file that is still staged, even after a cancellation. Returns what went wrong, if anything.
std::optional<Error> Discard(const DirectoryTable& table, const StagedWrite& write);

}  // namespace lochan

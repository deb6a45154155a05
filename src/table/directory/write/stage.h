#pragma once

#include "lochan/error.h"
#include "table/directory/history/file_keeper.h"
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
  /// Starts the job. `shared_job` is the shared write that it works for, if any.
  StagedWrite(const DirectoryTable& table, std::string job_id, const std::string& shared_job = "");

  std::unique_ptr<Job> job;
  std::string staged_by;  ///< The id of that job, or of the shared write that it works for.
  std::vector<StagedPartition> partitions;
  double seconds = 0;
  double cpu_seconds = 0;
  std::unique_ptr<FileKeeper> keeper;
  std::optional<Redefinition> redefinition;  ///< Set if the files have other columns than the table.
};

/// Stages rows that have the table's columns and types, and meanwhile starts to keep the files that they
/// replace. `rows` may be null. If it throws, it has discarded what it staged.
StagedWrite Stage(const DirectoryTable& table, const WriteMode& mode, RowSource* rows,
                  const std::string& shared_job = "");

/// Starts to keep the files that an overwrite or a truncate replaces, as far as `written` tells them.
void ExpectReplaced(const WriteMode& mode, std::vector<PartitionDirectory> written, FileKeeper& keeper);

/// The directory that each partition's new files go to: the one that exists, however it is spelled.
std::vector<PartitionDirectory> PlacePartitions(const DirectoryTable& table,
                                                const std::vector<Partition>& partitions);

/// Discards every file that is still staged, even after a cancellation. Returns what went wrong, if anything.
std::optional<Error> Discard(const DirectoryTable& table, const StagedWrite& write);

}  // namespace lochan

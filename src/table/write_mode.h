#pragma once

#include <memory>
#include <optional>
#include <string>

#include "schema/partition_names.h"
#include "storage/storage.h"
#include "table/change/row_counts.h"

namespace lochan {

/// For each partition key, a value or any.
using PartitionPattern = std::vector<std::optional<Value>>;

class RowIds;
class RowSource;

/// A data file that a write takes out of its table.
struct RemovedFile {
  Partition partition;
  FileInfo file;
  std::optional<std::int64_t> rows;  ///< Nothing if the file was not read.
};

/// Which old rows a write replaces.
struct WriteMode {
  enum class Kind : std::uint8_t {
    kAppend,
    kDynamicOverwrite,  ///< The partitions that get rows.
    kOverwrite,         ///< Everything under a leading run of values: one partition, some, or the table.
    kTruncate,          ///< The partitions that exist and have the values. It writes nothing.
    kDelete,            ///< Those with the primary keys of the write's rows. Only for a table with a key.
    kReplaceByKey,  ///< Those with the keys of `deleted_rows`, and then those with the keys of the write's
                    ///< rows.
    kRewrite,       ///< Those in `removed_files`. Only for a table without a key.
  };

  Kind kind = Kind::kAppend;
  PartitionPattern values;
  /// For kOverwrite: refuse to clear a partition that gets no rows.
  bool must_cover = false;
  /// For kReplaceByKey, and optional. They are read before the write's rows.
  RowSource* deleted_rows = nullptr;
  /// For kRewrite. The list is complete once the write's rows have ended.
  const std::vector<RemovedFile>* removed_files = nullptr;
  /// For kRewrite: the new files hold the same rows as the removed ones.
  bool keeps_rows = false;
  /// Optional: what the statement does to rows, for the history. It too is complete once the rows have ended.
  const ChangeCounts* counts = nullptr;
  /// For kRewrite on a table that deletes by position, instead of `removed_files`: the rows that go. The
  /// write's rows are then only the new ones. With OwnRewrites they have one more column, with the id of the
  /// row that an updated row replaces.
  const RowIds* removed_rows = nullptr;
};

/// What a write would do to one partition.
struct PartitionChange {
  std::string partition;
  std::int64_t files_deleted = 0;
  std::int64_t bytes_deleted = 0;
  std::int64_t rows_added = 0;
  std::optional<std::int64_t> rows_deleted = 0;  ///< Nothing if only reading the rows would tell.
};

}  // namespace lochan

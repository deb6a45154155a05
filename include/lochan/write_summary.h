#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lochan {

/// What a published write did.
struct WriteSummary {
  struct Phase {
    std::string name;
    double seconds = 0;
    double cpu_seconds = 0;  ///< Of all the process's threads meanwhile.
  };

  std::string table;
  /// An earlier run made this write, so this one changed nothing. That run had the same commit id, or was
  /// interrupted after its commit.
  bool landed_before = false;
  std::int64_t rows = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t deleted_files = 0;
  /// The rows that the write deleted or replaced. Unset if counting them would mean reading the old files.
  std::optional<std::int64_t> deleted_rows = 0;
  /// Set for DELETE, UPDATE, MERGE and REPLACE WHERE. `deleted_rows` then counts only the rows that are gone,
  /// and `rows` also those that were copied, unchanged, into the new files.
  std::optional<std::int64_t> inserted_rows;
  std::optional<std::int64_t> updated_rows;
  /// The partitions written, as `dt=2026-05-01/hh=3`. A static overwrite lists its own even with no rows.
  /// Partitions that were only cleared are not listed.
  std::vector<std::string> partitions;
  /// How many partitions were marked done. 0 also if marking failed, which gives a warning.
  std::int64_t marked_partitions = 0;
  /// The table's version that the write made, as DESCRIBE HISTORY shows it. Unset if it committed nothing.
  std::optional<std::int64_t> version;
  /// For a Paimon table: the snapshot that holds the write, and how many attempts its commit took.
  std::optional<std::int64_t> snapshot_id;
  std::int64_t attempts = 1;
  std::vector<Phase> phases;
  /// Of a SQL statement: as DESCRIBE HISTORY names it, such as `INSERT OVERWRITE`.
  std::string operation;
};

}  // namespace lochan

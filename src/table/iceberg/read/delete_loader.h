#pragma once

#include <atomic>
#include <future>
#include <unordered_map>

#include "format/file_format.h"
#include "table/iceberg/read/plan_files.h"
#include "table/scan/deleted_rows.h"

namespace lochan::iceberg {

/// The deleted keys of the equality delete files that have the same key columns and the same scope: one
/// partition, or the whole table.
struct EqualityKeys {
  std::vector<Field> columns;  ///< Each as PathTo() gives it.
  /// The newest sequence number that deletes each key, as RowKeys encodes it. A row is deleted if that number
  /// is later than its data file's.
  std::unordered_map<std::string, std::int64_t> newest;
};

/// How to find the table's columns in a task's file.
FieldIdRules RulesFor(const Metadata& table, const Task& task);

/// All that is deleted from one data file.
struct Deletes {
  Positions positions;
  std::vector<std::shared_ptr<const EqualityKeys>> keys;
};

/// Reads each delete file of a scan once, when the first data file needs it. Frees what it read once every
/// data file that needs it has taken it.
class DeleteLoader {
 public:
  /// `table` and `plan` must outlive the loader. The keys of equality deletes take about `memory` bytes at
  /// most. Those that do not fit are joined with their data files on disk, and become positions.
  DeleteLoader(std::shared_ptr<Storage> storage, const LocatedTable& table, const PlannedFiles& plan,
               const Context& context, std::int64_t memory);

  /// Call once for each task. Thread-safe.
  Deletes Take(std::size_t task);

 private:
  /// A position or Puffin file, or the files of one EqualityKeys.
  struct Source {
    std::vector<std::uint32_t> files;
    std::vector<std::uint32_t> tasks;  ///< Sorted.
    std::shared_future<void> loaded;
    std::shared_ptr<EqualityKeys> keys;  ///< Null if they did not fit in memory.
    std::size_t waiting = 0;
  };

  void Load(const std::vector<Source*>& sources);
  void ReadPositions(const Source& source);
  void ReadVectors(const Source& source);
  std::vector<Field> KeyColumnsOf(const Source& source) const;
  std::shared_ptr<EqualityKeys> ReserveKeys(const Source& source);
  std::unique_ptr<FileReader> OpenKeys(std::uint32_t file, const std::vector<Field>& columns) const;
  void ReadKeys(std::uint32_t file, EqualityKeys& keys);
  void JoinKeysOnDisk(const Source& source);
  void AddPositions(std::uint32_t task, Positions positions);
  FileInfo LocationOf(std::uint32_t file) const;

  std::shared_ptr<Storage> storage_;
  const LocatedTable& table_;
  const PlannedFiles& plan_;
  Context context_;
  const std::int64_t memory_;
  /// Of the keys in memory, which may outlive the loader.
  std::shared_ptr<std::atomic<std::int64_t>> reserved_ = std::make_shared<std::atomic<std::int64_t>>(0);
  std::mutex joining_;  ///< One join runs at a time, since each takes its share of the memory.
  std::vector<Source> sources_;
  std::vector<std::uint32_t> source_of_file_;
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Positions> positions_;  ///< By task, until it takes them.
};

}  // namespace lochan::iceberg

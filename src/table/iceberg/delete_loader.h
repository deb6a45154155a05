#pragma once

#include <future>
#include <unordered_map>

#include "table/iceberg/plan_files.h"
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

/// All that is deleted from one data file.
struct Deletes {
  Positions positions;
  std::vector<std::shared_ptr<const EqualityKeys>> keys;
};

/// Reads each delete file of a scan once, when the first data file needs it. Frees what it read once every
/// data file that needs it has taken it.
class DeleteLoader {
 public:
  /// `table` and `plan` must outlive the loader.
  DeleteLoader(std::shared_ptr<Storage> storage, const LocatedTable& table, const PlannedFiles& plan,
               const Context& context);

  /// Call once for each task. Thread-safe.
  Deletes Take(std::size_t task);

 private:
  /// A position or Puffin file, or the files of one EqualityKeys.
  struct Source {
    std::vector<std::uint32_t> files;
    std::vector<std::uint32_t> tasks;  ///< Sorted.
    std::shared_future<void> loaded;
    std::shared_ptr<EqualityKeys> keys;
    std::size_t waiting = 0;
  };

  void Load(const std::vector<Source*>& sources);
  void ReadPositions(const Source& source);
  void ReadVectors(const Source& source);
  void ReadKeys(std::uint32_t file, EqualityKeys& keys);
  void AddPositions(std::uint32_t task, Positions positions);
  FileInfo LocationOf(std::uint32_t file) const;

  std::shared_ptr<Storage> storage_;
  const LocatedTable& table_;
  const PlannedFiles& plan_;
  Context context_;
  std::vector<Source> sources_;
  std::vector<std::uint32_t> source_of_file_;
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Positions> positions_;  ///< By task, until it takes them.
};

}  // namespace lochan::iceberg

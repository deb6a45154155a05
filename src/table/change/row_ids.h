#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "table/scan/deleted_rows.h"
#include "table/writable_table.h"

namespace lochan {

/// The hidden column that a table of RowIds has.
inline constexpr std::string_view kRowIdColumn = "_lochan_row";

/// Gives each row of a table without a primary key a number, which stands for its file and its position
/// there. The numbers hold for one statement. The rows that the statement removes are then told by those
/// numbers.
class RowIds : public std::enable_shared_from_this<RowIds> {
 public:
  explicit RowIds(std::shared_ptr<const WritableTable> table) : table_(std::move(table)) {}

  /// What one row of TableWithIds() stands for.
  enum class Unit : std::uint8_t {
    kRow,
    kFile,  ///< A whole file, which is not opened, in a scan that reads only partition keys. Else as kRow.
  };

  /// The table, with kRowIdColumn added. Any number of threads can scan it.
  std::shared_ptr<const Table> TableWithIds(Unit unit);

  /// Removes the row, or the whole file, that a scan gave this id. False if that was removed already.
  bool Remove(std::int64_t id);

  static bool IsWholeFile(std::int64_t id);

  /// The other rows of the files that have lost any, file by file. Call it after the last Remove(). Once the
  /// result has ended, removed_files() is complete.
  std::unique_ptr<RowSource> ReadRemainingRows();
  const std::vector<RemovedFile>& removed_files() const { return removed_files_; }

  struct File {
    RemovedFile identity;
    std::string saved_plan;  ///< As ScanPlan::Save(). Empty if the table deletes by position.
    Positions removed;
    bool is_removed_whole = false;
  };
  /// The files that the scans have opened, by their numbers. Use it after the last Remove().
  const std::deque<File>& files() const { return files_; }
  /// The number of a row's file, and its position there.
  static std::pair<std::size_t, std::uint64_t> PlaceOf(std::int64_t id);

 private:
  class IdPlan;
  class IdTable;
  class RemainingRows;

  /// The same in every scan that opens the file.
  std::int64_t NumberOf(const ScanPlan& plan, std::size_t index);

  const std::shared_ptr<const WritableTable> table_;
  std::mutex mutex_;
  std::deque<File> files_;
  std::unordered_map<std::string, std::int64_t> numbers_;  ///< By path.
  std::vector<RemovedFile> removed_files_;
};

}  // namespace lochan

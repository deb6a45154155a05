#pragma once

#include "table/table_version.h"
#include "table/writable_table.h"

namespace lochan {

/// One commit, as DESCRIBE HISTORY shows it.
struct HistoryEntry {
  std::int64_t version = 0;
  std::int64_t committed_millis = 0;
  CommitNote note;
  std::string commit_id;
  std::vector<std::string> partitions;
  std::optional<std::int64_t> rows_added;  ///< An updated row counts as one added and one removed.
  std::optional<std::int64_t> rows_removed;
  bool is_restorable = false;
};

/// The rows that one commit took out of a table, and those that it put in, with today's columns. A row that
/// it only moved to another file is in both. Each is empty if there are none.
struct VersionDelta {
  using Planner = std::function<std::unique_ptr<ScanPlan>(const ScanFilter&)>;

  std::int64_t version = 0;
  Planner removed;
  Planner added;
};

/// Gives those of some partitions that a statement is about.
using PartitionChooser = std::function<PartitionSet(const PartitionSet&)>;

/// What RESTORE asks for.
struct RestoreRequest {
  std::int64_t version = 0;
  PartitionChooser choose;
  /// Refuses a place that no partition may have.
  std::function<void(const std::string& location)> check_location;
  bool has_condition = false;  ///< Without one, `choose` gives all.
};

/// What VACUUM asks for.
struct VacuumRequest {
  /// Nothing for the table's own retention. With 0, it must erase every deleted row or fail.
  std::optional<std::chrono::milliseconds> retain;

  bool erases() const { return retain == std::chrono::milliseconds(0); }
};

/// The ability of a table to show, read and go back to its earlier versions.
class Versions {
 public:
  /// Newest first. It may leave empty the fields whose columns are not needed.
  virtual std::vector<HistoryEntry> ListHistory(
      const std::function<bool(std::string_view column)>& is_needed) const = 0;

  /// Whether a later version always has a higher number.
  virtual bool has_rising_numbers() const { return true; }
  /// The number of the version that AS OF names. Throws kNotFound if that is not kept.
  virtual std::int64_t ResolveVersion(const TableVersion& version) const = 0;

  /// The rows of a version, with the columns that they would have if it were restored. Those are today's,
  /// unless CREATE OR REPLACE has changed them since.
  struct Past {
    std::shared_ptr<const Table> rows;
    bool has_other_columns = false;
  };
  virtual Past PastAt(std::int64_t version) const = 0;

  /// Commits the files that the chosen partitions had at a version, in place of those that they have. A dry
  /// run only says which partitions would change. Not for a version with other columns. Throws as
  /// WritableTable::Write() does.
  virtual WriteSummary RestoreFiles(const RestoreRequest& request) const = 0;

  /// For the commits after `from`, up to `to` or the newest, that changed rows. They are valid while the
  /// table is.
  virtual std::vector<VersionDelta> DeltasBetween(std::int64_t from,
                                                  std::optional<std::int64_t> to) const = 0;

  /// Deletes what only the versions past their retention need. Returns how many versions that was, or in a
  /// dry run would be.
  virtual std::int64_t Vacuum(const VacuumRequest& request) const = 0;

 protected:
  ~Versions() = default;
};

/// Refuses, by name, a table that lacks the ability.
const Versions& VersionsOf(const Table& table, std::string_view statement);

/// A filter for the rows of these partitions.
ScanFilter FilterFor(const PartitionSet& partitions);

/// The columns of `t$history`, and one of its rows.
std::vector<Field> HistoryColumns();
std::vector<Value> HistoryRow(const HistoryEntry& entry);
/// `t$history`.
std::shared_ptr<const Table> HistoryTable(std::shared_ptr<const Table> table);

/// A commit id as its user gave it, without the number of the statement.
std::string CommitKeyOf(std::string_view commit_id);

}  // namespace lochan

#pragma once

#include "lochan/lake.h"
#include "table/change/row_counts.h"
#include "table/change/row_ids.h"
#include "table/change/spool.h"

namespace lochan {

/// Some rows that a statement inserts, updates or deletes, all in one way. An update has both parts.
struct ChangedRows {
  /// Which rows go. With a primary key these are the old rows, and else only their kRowIdColumn.
  std::shared_ptr<arrow::RecordBatch> removed;
  /// The rows that come, with the table's columns.
  std::shared_ptr<arrow::RecordBatch> added;
  /// For an update that leaves the primary key as it is. Such a table then needs no `removed`.
  bool is_update = false;
};

/// Gives the next ChangedRows, or nothing at the end.
using ChangeSource = std::function<std::optional<ChangedRows>()>;

/// One statement's change to the rows of a table. Queries over Target() find the rows, and Apply() commits
/// the result as the table's layout asks: by rewriting the files that hold them, or by their primary keys.
class RowChange {
 public:
  explicit RowChange(std::shared_ptr<const WritableTable> table);

  const WritableTable& table() const { return *table_; }
  bool has_key() const { return ids_ == nullptr; }

  /// The table as those queries are to see it. Without a primary key it also has kRowIdColumn.
  std::shared_ptr<const Table> Target(RowIds::Unit unit);

  /// The rows of a change by key. Some of its updates may move rows to other keys.
  struct MovedRows {
    std::shared_ptr<Spool> before;  ///< The old rows of those updates, and the deleted rows.
    std::shared_ptr<Spool> after;   ///< Their new rows.
    std::shared_ptr<Spool> others;  ///< All other new rows.
  };

  /// What the statement can do, whatever rows it finds.
  struct Actions {
    bool removes = false;  ///< Some ChangedRows may have `removed`.
    bool adds = false;
    bool inserts = false;  ///< Some may have rows that are new to the table.
    /// Throws if two rows would end up with one primary key.
    std::function<void(const MovedRows&)> check_keys;
  };

  /// Commits, or in a dry run says what would change. Throws as WritableTable::Write() does.
  Result Apply(const Actions& actions, const ChangeSource& changes);

 private:
  Result Rewrite(const ChangeSource& changes);
  Result ChangeByKey(const Actions& actions, const ChangeSource& changes);
  Result Finish(WriteMode mode, RowSource& rows) const;
  bool KeepsKeys(const ChangedRows& rows) const;
  void Count(const ChangedRows& rows);

  const std::shared_ptr<const WritableTable> table_;
  std::shared_ptr<RowIds> ids_;
  ChangeCounts counts_;
};

/// How the message of FailChangedTwice() starts.
inline constexpr std::string_view kChangedTwice = "More than one row of the source would change";

/// For a statement whose result would depend on the order of its source's rows. `row` tells which row it is.
[[noreturn]] void FailChangedTwice(const WritableTable& table, std::string_view row);

}  // namespace lochan

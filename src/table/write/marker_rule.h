#pragma once

#include "table/table_handle.h"

/// What a commit does to done markers, whatever the kind of table.
namespace lochan {

inline constexpr std::string_view kMarkerName = "_SUCCESS";

/// Refuses a `partition.mark-done-action` other than `success-file`.
void CheckMarkDoneAction(const Options& options);

/// Whether a write marks all the partitions that it wrote. If so, it checks the action too.
bool WritesKeepMarkers(const TableHandle& table);

/// The rule for the marker of one partition that a commit touches.
///
/// A marker vouches for the rows that are there. So it is deleted before they are replaced, and written again
/// once the new rows are complete, even in a table that keeps no markers itself.
struct MarkerRule {
  bool table_keeps_markers = false;  ///< As WritesKeepMarkers().
  bool is_atomic = false;            ///< Every engine sees all of the commit at once.
  bool replaces_rows = false;
  bool was_marked = false;

  /// Whether the marker is deleted before the rows change. If the table keeps markers and its commits are not
  /// atomic, an append deletes it too, and even if none was seen: one may have been written since.
  bool unmarks() const { return (replaces_rows && was_marked) || (table_keeps_markers && !is_atomic); }

  /// Whether a partition that the commit has filled gets a marker afterwards. One that it only emptied never
  /// does.
  bool marks() const { return table_keeps_markers || (replaces_rows && was_marked); }
};

}  // namespace lochan

#pragma once

#include "base/errors.h"
#include "options/option_list.h"
#include "table/table.h"

namespace lochan {

/// The tables that have added this one's files to their own, separated by commas. Empty if there are none.
inline std::string TablesSharingFilesOf(const TableDefinition& table) {
  return table.schema.options.Text(option::kFilesSharedWith);
}

/// For a statement that would delete files of the table, or let them be deleted later.
inline void RefuseIfFilesAreShared(const TableDefinition& table) {
  if (TablesSharingFilesOf(table).empty()) return;
  Fail(ErrorCode::kInvalidArgument,
       "The files of {0} also belong to {1}, and this statement could delete them. When that table no longer "
       "needs "
       "them, run ALTER TABLE {0} UNSET TBLPROPERTIES ('{2}').",
       table.name.ToString(), TablesSharingFilesOf(table), option::kFilesSharedWith.key);
}

}  // namespace lochan

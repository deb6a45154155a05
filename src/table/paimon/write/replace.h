#pragma once

#include "table/lifecycle/table_host.h"
#include "table/paimon/write/data_files.h"
#include "table/paimon/write/stage.h"

namespace lochan::paimon {

/// As TableKind::Replace(). Paimon stores a schema and a snapshot in two steps. So the rows are staged first,
/// and the schema says which snapshot it waits for; until that has come, lochan refuses to read the table.
WriteSummary Replace(const TableHost& host, const PaimonTable& table, const TableSchema& schema,
                     RowSource& rows);

/// Throws kStaleRead if the table has the new columns of a Replace(), but `snapshot` still has the old rows.
void CheckHasRowsForColumns(const PaimonTable& table, const std::optional<Snapshot>& snapshot);

/// The same if one of the files is older than that Replace(). Another snapshot has then come in place of its
/// own.
void CheckFilesFitColumns(const PaimonTable& table, const Entries& files);

/// The second step: commits `files`, which `output` has made, in place of all that the table has.
WriteSummary CommitReplacement(const PaimonTable& table, StagedRows rows, DataFiles& output);

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/paimon_table.h"

/// The system tables that have a table's rows, with more columns.
namespace lochan::paimon {

/// `rowkind` comes first. The rows that delete a key are shown until a compaction drops them.
std::shared_ptr<const Table> OpenAuditLog(std::shared_ptr<const PaimonTable> table, TableName name);
/// `_ROW_ID` and `_SEQUENCE_NUMBER` come last.
std::shared_ptr<const Table> OpenRowTracking(std::shared_ptr<const PaimonTable> table, TableName name);

}  // namespace lochan::paimon

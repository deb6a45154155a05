#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// Write() for a mode that keeps the rows. It commits a compaction, so that readers of the table's changes
/// see none.
WriteSummary WriteSorted(const PaimonTable& table, const WriteMode& mode, RowSource& rows);

}  // namespace lochan::paimon

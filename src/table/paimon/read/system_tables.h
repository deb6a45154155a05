#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// `t$snapshots`, `t$files`, `t$partitions` or `t$tags`. Refuses any other `kind`.
std::shared_ptr<const Table> OpenSystemTable(std::shared_ptr<const PaimonTable> table, std::string_view kind);

}  // namespace lochan::paimon

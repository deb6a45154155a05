#pragma once

#include "table/paimon/paimon_table.h"

/// `_SUCCESS` in a Paimon table's partition: JSON with `creationTime` and `modificationTime`. A commit is
/// seen whole or not at all, so a marker may stand while its partition is rewritten.
namespace lochan::paimon {

void DeleteMarkers(const PaimonTable& table, const std::vector<Partition>& partitions);

}  // namespace lochan::paimon

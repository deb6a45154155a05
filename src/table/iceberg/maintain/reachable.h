#pragma once

#include <string>
#include <unordered_set>

#include "table/iceberg/iceberg_table.h"

namespace lochan::iceberg {

using PathSet = std::unordered_set<std::string>;

/// The paths, resolved, of all the files that some metadata needs: itself, the earlier metadata files that it
/// lists, its statistics, and whatever its snapshots reach. Throws if any of that cannot be read.
PathSet FilesInUse(const IcebergTable& table, const LocatedTable& located);
/// Adds to `found` what the snapshots and statistics of earlier metadata reach, as far as that is still
/// there. It passes over what is `in_use`.
void AddFilesOfPast(const IcebergTable& table, const LocatedTable& earlier, const PathSet& in_use,
                    PathSet& found);

}  // namespace lochan::iceberg

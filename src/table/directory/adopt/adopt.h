#pragma once

#include "table/directory/read/list_partitions.h"

namespace lochan {

/// Lists the files that a new table with LOCATION takes over. Refuses signs that the definition does not
/// describe them.
std::vector<PartitionDirectory> InspectAdopted(const DirectoryTable& table);

/// For a location without visible data files: refuses one whose files are all under a key such as `_year`.
void RefuseUnderscoreKeys(Storage& storage, const std::string& location);

/// For a write to a directory that no catalog describes: refuses one that holds a snapshot table, or whose
/// files are partitioned by other keys or are of another format or have other columns. The first directory of
/// each level stands for all.
/// With `replaces_all`, the columns may differ.
void CheckDatasetLayout(const DirectoryTable& table, bool replaces_all);

}  // namespace lochan

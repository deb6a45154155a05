#pragma once

#include "table/directory/list_partitions.h"

namespace lochan {

/// Refuses a Paimon, Iceberg, Delta or Hudi table, whose rows are not simply its files.
void RefuseSnapshotTables(Storage& storage, const std::string& location);

/// Lists the files that a new table with LOCATION takes over. Refuses, or warns about, signs that the
/// definition does not describe them, since an overwrite would delete them.
std::vector<PartitionDirectory> InspectAdopted(const DirectoryTable& table);

/// Whether the null partitions have Hive's name, and not Paimon's.
bool HasHiveNulls(const std::vector<PartitionDirectory>& directories);

/// DuckDB names the null partition NULL, which under a text key is otherwise just text. Its files tell them
/// apart.
bool HasDuckDbNulls(const std::vector<PartitionDirectory>& directories);

/// For a write to a directory that no catalog describes: refuses one that holds a snapshot table, or whose
/// files are partitioned by other keys or are of another format. The first directory of each level stands for
/// all.
void CheckDatasetLayout(const DirectoryTable& table);

}  // namespace lochan

#pragma once

#include <vector>

#include "format/text/csv_records.h"
#include "table/directory/read/list_partitions.h"

namespace lochan {

/// Sets the options, unless the user has, for how a new table names its null partition, quotes its CSV and
/// spells its types. They follow the files that the table adopts, or else what most tools expect.
void ChooseConventions(const DirectoryTable& table, const std::vector<PartitionDirectory>& found,
                       Options& options);

/// The records of a CSV table's file, as RFC 4180 has them.
CsvRecords RecordsOf(const DirectoryTable& table, const FileInfo& file);

}  // namespace lochan

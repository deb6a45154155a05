#pragma once

#include <vector>

#include "format/text/csv_records.h"
#include "table/directory/read/list_partitions.h"

namespace lochan {

/// What a new table stores, unless it is told otherwise, for how its null partition is named, its CSV is
/// quoted and its types are spelled: what the files that it takes over have, or else what most tools expect.
void ChooseConventions(const DirectoryTable& table, const std::vector<PartitionDirectory>& found,
                       Options& options);

/// The records of a CSV table's file, as RFC 4180 has them.
CsvRecords RecordsOf(const DirectoryTable& table, const FileInfo& file);

}  // namespace lochan

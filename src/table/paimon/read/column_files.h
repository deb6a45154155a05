#pragma once

#include "table/paimon/read/merge_reader.h"

/// With data evolution, a later file may hold new values for some columns of an earlier file's rows.
namespace lochan::paimon {

/// Each section has the files for one range of row ids, from the newest, as one run each. Files of blobs are
/// left out.
std::vector<Section> GroupByRowIds(std::vector<DataFile> files);

/// Takes each column from the newest file that has it.
std::unique_ptr<RowSource> ReadSideBySide(const std::shared_ptr<Storage>& storage, const Section& section,
                                          const std::vector<Field>& columns);

}  // namespace lochan::paimon

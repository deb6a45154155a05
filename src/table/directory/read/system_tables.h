#pragma once

#include "table/directory/directory_table.h"

namespace lochan {

/// `table$history`, `table$partitions` or `table$files`, by `kind`. Refuses any other.
std::shared_ptr<const Table> OpenSystemTable(std::shared_ptr<const DirectoryTable> table,
                                             std::string_view kind);

}  // namespace lochan

#pragma once

#include <memory>
#include <string_view>

#include "table/iceberg/iceberg_table.h"

namespace lochan::iceberg {

/// `t$snapshots` and its like. Their columns have the names that Iceberg's own metadata tables give them.
std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const IcebergTable>& table,
                                             std::string_view name);

}  // namespace lochan::iceberg

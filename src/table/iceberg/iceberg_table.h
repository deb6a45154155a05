#pragma once

#include "base/tasks/context.h"
#include "table/table.h"
#include "table/table_version.h"

namespace lochan {

/// One state of the Iceberg table at `definition.location`, for reading. The result's definition has its
/// columns.
std::shared_ptr<const Table> OpenIcebergTable(TableDefinition definition, const TableVersion& version,
                                              const std::shared_ptr<Storage>& storage,
                                              const Context& context);

}  // namespace lochan

#pragma once

#include <string_view>

#include "table/iceberg/iceberg_table.h"
#include "table/kind.h"

namespace lochan::iceberg {

/// The procedures for tags, branches and manifests.
bool HasProcedure(std::string_view name);
Result Call(const IcebergTable& table, const ProcedureCall& call);

}  // namespace lochan::iceberg

#pragma once

#include "table/kind.h"

namespace lochan {

/// Iceberg tables, which lochan registers and reads.
const TableKind& IcebergKind();

}  // namespace lochan

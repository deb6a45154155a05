#pragma once

#include "table/kind.h"

namespace lochan {

/// Hive-style directory tables, which Paimon calls format tables.
const TableKind& DirectoryKind();

}  // namespace lochan

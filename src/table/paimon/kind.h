#pragma once

#include "table/kind.h"

namespace lochan {

/// Paimon's snapshot tables.
const TableKind& PaimonKind();

}  // namespace lochan

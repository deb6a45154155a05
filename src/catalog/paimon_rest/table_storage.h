#pragma once

#include "catalog/paimon_rest/rest_api.h"

namespace lochan::rest {

/// Reaches the table's directory with credentials from the catalog, which it renews before they lapse, and
/// other paths through `elsewhere`. Does no I/O. `api` must outlive it.
std::shared_ptr<Storage> MakeTableStorage(Api& api, const TableDefinition& table,
                                          std::shared_ptr<Storage> elsewhere);

}  // namespace lochan::rest

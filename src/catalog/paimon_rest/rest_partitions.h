#pragma once

#include "catalog/paimon_rest/rest_api.h"

namespace lochan::rest {

/// It has no transactions: each batch stands by itself. `api` must outlive it.
std::shared_ptr<PartitionRegistry> MakeRegistry(Api& api, const TableDefinition& table);

}  // namespace lochan::rest

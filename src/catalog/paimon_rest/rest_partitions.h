#pragma once

#include "catalog/paimon_rest/rest_api.h"

namespace lochan::rest {

/// The registry has no transactions: each batch is applied separately. `api` must outlive it.
std::shared_ptr<PartitionRegistry> MakeRegistry(Api& api, const TableDefinition& table);

}  // namespace lochan::rest

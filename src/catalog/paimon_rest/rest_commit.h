#pragma once

#include "catalog/paimon_rest/rest_api.h"
#include "lock/lease_lock.h"
#include "table/snapshot/publisher.h"
#include "table/table.h"

/// What a commit needs of a REST catalog. `api` must outlive each of them.
namespace lochan::rest {

std::shared_ptr<SnapshotPublisher> MakePublisher(Api& api, const TableDefinition& table);

/// Only for a catalog that has announced kLockExtension.
std::shared_ptr<LeaseStore> MakeLeaseStore(Api& api, const LockTarget& target);

}  // namespace lochan::rest

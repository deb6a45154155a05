#pragma once

#include "catalog/paimon_rest/rest_api.h"
#include "lock/lease_lock.h"
#include "table/paimon/write/snapshot_commit.h"

/// What a commit needs of a REST catalog. `api` must outlive each of them.
namespace lochan::rest {

paimon::History::HeadSource MakeHeadSource(Api& api, TableName table);

std::unique_ptr<paimon::SnapshotCommit> MakeSnapshotCommit(Api& api, const LockTarget& target,
                                                           std::unique_ptr<Lock> lock);

/// Only for a catalog that has announced kLockExtension.
std::shared_ptr<LeaseStore> MakeLeaseStore(Api& api, const LockTarget& target);

}  // namespace lochan::rest

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lock/lease_lock.h"
#include "storage/storage.h"

namespace lochan {

/// Returns the store in which the catalog keeps the grant with this key, or null if it cannot keep grants.
using GrantSource = std::function<std::shared_ptr<LeaseStore>(const std::string& key)>;

/// Wraps a table's storage so that Create() has one winner even on a store that ignores create-only. On such
/// a store each writer saves its content as a proposal, and the catalog grants the name to one proposal. Only
/// the granted content is ever written under the name, so a late request changes nothing.
std::shared_ptr<Storage> WithArbiter(std::shared_ptr<Storage> storage, std::string table, GrantSource grants);

}  // namespace lochan

#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "base/tasks/context.h"
#include "catalog/rest/renewed_credentials.h"
#include "storage/storage.h"

namespace lochan::iceberg_rest {

/// What a catalog says about reaching a table's files, as lochan's options, by the start of the paths to
/// which each applies. A path takes the one with the longest start.
using StoreGrants = std::map<std::string, rest::RenewedCredentials::Issued>;

/// `reply` is one that loads a table or its credentials. `settings` are the properties that hold for all of
/// the table. The session's `own` endpoint and region win over the catalog's, and its keys are used where the
/// catalog gives none. The result has nothing for paths about which the catalog says nothing.
StoreGrants GrantsIn(const nlohmann::json& reply, const Options::Map& settings, const Options& own);

/// Gives the grants that the catalog has last given, or asks it for new ones. Thread-safe.
using GrantSource = std::function<std::shared_ptr<const StoreGrants>(bool must_be_new)>;

/// Reaches each path as its grant says, and renews credentials before they lapse. A path without a grant
/// goes to `elsewhere`.
std::unique_ptr<Storage> MakeVendedStorage(GrantSource grants, std::shared_ptr<Storage> elsewhere,
                                           const Options& own, const Context& context);

}  // namespace lochan::iceberg_rest

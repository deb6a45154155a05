#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "base/tasks/context.h"
#include "catalog/rest/vended_keys.h"
#include "storage/storage.h"

namespace lochan::iceberg_rest {

/// What a catalog says about reaching a table's files.
struct StoreGrants {
  std::string location;  ///< The table's, to which the keys may be limited.
  /// As lochan's options, by the start of the paths to which each applies. A path takes the one with the
  /// longest start, and the session's own settings if there is none.
  std::map<std::string, rest::VendedKeys> by_start;
  /// An endpoint that the catalog has named without keys for it, when the session has none.
  std::string unknown_endpoint;
};

/// `reply` is one that loads a table or its credentials. `settings` are the properties that hold for all of
/// the table. The session's `own` endpoint and region win over the catalog's. Its keys are used where the
/// catalog gives none, but never at an endpoint that only the catalog has named.
StoreGrants GrantsIn(const nlohmann::json& reply, std::string location, const Options::Map& settings,
                     const Options& own);

/// Gives the grants that the catalog has last given, or asks it for new ones. Thread-safe.
using GrantSource = std::function<std::shared_ptr<const StoreGrants>(bool must_be_new)>;

/// Reaches each path as its grant says, and renews credentials before they lapse. A path without a grant
/// goes to `elsewhere`.
std::unique_ptr<Storage> MakeVendedStorage(GrantSource grants, std::shared_ptr<Storage> elsewhere,
                                           const Options& own, const Context& context);

}  // namespace lochan::iceberg_rest

#pragma once

#include "catalog/rest/json_client.h"

namespace lochan::rest {

/// Chooses the authentication by `token.provider`. `host` is the catalog's host. Refuses options that do not
/// go together.
Authenticate AuthenticationFor(const Options& options, const std::string& host);

}  // namespace lochan::rest

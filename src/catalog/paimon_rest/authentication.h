#pragma once

#include <functional>

#include "http/http_client.h"
#include "options/options.h"

namespace lochan::rest {

/// Values by name, neither encoded.
using Query = std::map<std::string, std::string>;

/// Adds the headers that authenticate a request. `path` is encoded, and without the address's own path.
/// Thread-safe.
using Authenticate = std::function<void(HttpRequest& request, const std::string& path, const Query& query)>;

/// The option, or else the variable. Empty if there is none.
std::string BearerToken(const Options& options);

/// By `token.provider`. `host` is the catalog's. Refuses options that do not go together.
Authenticate AuthenticationFor(const Options& options, const std::string& host);

}  // namespace lochan::rest

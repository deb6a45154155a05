#pragma once

#include <functional>

#include "http/http_client.h"
#include "options/options.h"

namespace lochan::rest {

/// A URL's query parameters. Neither names nor values are encoded.
using Query = std::map<std::string, std::string>;

/// Adds the headers that authenticate a request. `path` is encoded, and without the address's own path.
/// Thread-safe.
using Authenticate = std::function<void(HttpRequest& request, const std::string& path, const Query& query)>;

/// The option `token`, or else the variable LOCHAN_TOKEN. Empty if neither is set.
std::string BearerToken(const Options& options);

/// Chooses the authentication by `token.provider`. `host` is the catalog's host. Refuses options that do not
/// go together.
Authenticate AuthenticationFor(const Options& options, const std::string& host);

}  // namespace lochan::rest

#pragma once

#include <azure/core/http/transport.hpp>

#include "base/tasks/context.h"

namespace lochan::azure {

/// A request has got no whole reply.
struct NoAnswer : std::runtime_error {
  NoAnswer(const std::string& cause, bool may_pass) : std::runtime_error(cause), may_pass(may_pass) {}

  bool may_pass;
};

/// Sends the SDK's requests with lochan's HTTP client, and so with its proxies, authorities and timeouts. The
/// SDK's own transport shares its connections with a forked process.
std::shared_ptr<Azure::Core::Http::HttpTransport> MakeTransport(std::chrono::milliseconds timeout,
                                                                const Context& context);

}  // namespace lochan::azure

#pragma once

#include "server/protocol.h"

namespace lochan::server {

/// Paimon's REST protocol, with lochan's routes for locks.
std::unique_ptr<Protocol> MakePaimonProtocol(const Shared& shared, const AttachedCatalog& home);

}  // namespace lochan::server

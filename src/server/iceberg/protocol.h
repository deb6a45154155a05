#pragma once

#include "server/protocol.h"

namespace lochan::server {

/// What the paths of Iceberg's protocol start with.
inline constexpr std::string_view kIcebergPath = "/iceberg";

std::unique_ptr<Protocol> MakeIcebergProtocol();

}  // namespace lochan::server

#pragma once

#include "storage/storage.h"

namespace lochan {

/// Refuses to change anything, with kPermissionDenied and `reason`.
std::shared_ptr<Storage> ReadOnly(std::shared_ptr<Storage> storage, std::string reason);

}  // namespace lochan

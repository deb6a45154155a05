#pragma once

#include <string_view>

#include "lochan/lock.h"

namespace lochan {

/// What RegisterLock() was given for this name. If nothing was, it throws, with the names there are and
/// `own_type`, which is that of the catalog's own lock.
LockFactory RegisteredLock(const std::string& name, std::string_view own_type);

}  // namespace lochan

#pragma once

#include <string_view>

#include "lochan/lock.h"

namespace lochan {

/// The factory that RegisterLock() was given for `name`. If there is none, throws an error that lists the
/// registered names and `own_type`, the type of the catalog's own lock.
LockFactory RegisteredLock(const std::string& name, std::string_view own_type);

}  // namespace lochan

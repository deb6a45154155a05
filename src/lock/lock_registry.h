#pragma once

#include <string_view>

#include "lochan/lock.h"

namespace lochan {

/// The `lock.type` of a SQL catalog's own lock.
inline constexpr std::string_view kJdbcLock = "jdbc";

/// What RegisterLock() was given for this name. Throws, with the names there are, if nothing was.
LockFactory RegisteredLock(const std::string& name);

}  // namespace lochan

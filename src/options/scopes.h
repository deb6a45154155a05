#pragma once

#include "options/options.h"

namespace lochan {

/// Refuses an option that cannot be set in `scope`, which is a table's (kLayout) or a session's, and says
/// where it can.
void CheckScope(const OptionInfo& option, OptionScope scope);

}  // namespace lochan

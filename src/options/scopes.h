#pragma once

#include "options/options.h"

namespace lochan {

/// Refuses an option that cannot be set in `scope`, with a message that says where it can be set. Pass
/// kLayout for a table and kSession for a session.
void CheckScope(const OptionInfo& option, OptionScope scope);

}  // namespace lochan

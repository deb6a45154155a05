#pragma once

#include "session/session.h"

namespace lochan {

/// As Lake::Plan().
Result PlanScan(Session& session, std::string_view table, const PlanOptions& options);

}  // namespace lochan

#pragma once

#include "session/session.h"

namespace lochan {

/// As Lake::Recover().
void Recover(Session& session, std::string_view table, const RecoverOptions& options,
             const std::function<void(const RecoveryStep&)>& on_step);

}  // namespace lochan

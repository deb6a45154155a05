#pragma once

#include "server/serve.h"

namespace lochan {

/// Loads the server, and runs it until the cancellation of `lake` is requested. `on_checked` is called once
/// the settings have been found good.
void RunServer(const LakeOptions& lake, const server::Settings& settings,
               const std::function<void()>& on_checked);

}  // namespace lochan

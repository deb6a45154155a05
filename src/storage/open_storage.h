#pragma once

#include "base/tasks/context.h"
#include "options/options.h"
#include "storage/storage.h"

namespace lochan {

/// Storage for local, `s3://` and `oss://` paths alike. It connects to a store at the first request.
std::shared_ptr<Storage> OpenStorage(const Options& options, const Context& context);

}  // namespace lochan

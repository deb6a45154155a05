#pragma once

#include "storage/stores.h"

namespace lochan {

extern const StoreType kLocalDisk;

/// Storage for local paths. What it writes or publishes is on disk when the call returns.
std::unique_ptr<Storage> MakeLocalStorage();

/// The hidden file in which local storage stages the file for `path`.
std::string StagedPath(std::string_view path, std::string_view hidden_directory);

}  // namespace lochan

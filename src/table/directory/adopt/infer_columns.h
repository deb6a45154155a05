#pragma once

#include "base/tasks/context.h"
#include "format/file_format.h"
#include "storage/storage.h"

namespace lochan {

/// The columns of all data files in `location`, each with a type that holds what every file has in it.
/// Nothing if there is no such file, or the format has no footer. Refuses directories of a key that is not
/// among `keys`, since only the user can say what their names mean.
std::vector<Field> InferColumns(const std::shared_ptr<Storage>& storage, const std::string& location,
                                const Options& options, const std::vector<std::string>& keys,
                                const Context& context);

}  // namespace lochan

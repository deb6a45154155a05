#pragma once

#include <memory>
#include <string>
#include <vector>

#include "input/files_table.h"
#include "options/options.h"

namespace lochan {

/// Reads all the footers in parallel, and returns the table that adopting the files would give. Null, with a
/// warning, if a file has a type that no table can have.
std::shared_ptr<const FilesTable> OpenParquetFiles(const std::string& pattern, std::vector<FileInfo> files,
                                                   const std::shared_ptr<Storage>& storage,
                                                   const Options& options, const Context& context);

}  // namespace lochan

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "input/files_table.h"
#include "options/options.h"

namespace lochan {

/// The formats whose files say what columns they have.
enum class TypedFormat : std::uint8_t { kParquet, kOrc, kAvro };

/// Reads all the footers or headers in parallel, and returns the table that adopting the files would give.
/// Null, with a warning, if a Parquet file has a type that no table can have.
std::shared_ptr<const FilesTable> OpenTypedFiles(TypedFormat type, const std::string& pattern,
                                                 std::vector<FileInfo> files,
                                                 const std::shared_ptr<Storage>& storage,
                                                 const Options& options, const Context& context);

}  // namespace lochan

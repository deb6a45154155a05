#pragma once

#include "input/files_table.h"
#include "input/surveyor.h"

namespace lochan {

/// A large file as a table whose types are guessed from its first rows; see TypeGuess. Reading it examines
/// every cell as Survey() does, and fails instead of ending unless the conclusion is the guess. So a load
/// that succeeds has the rows that two passes would give.
///
/// Null if the file cannot be split, or starts with rows that leave a type in doubt. `warnings` are
/// those about the file's layout.
std::shared_ptr<const FilesTable> OpenInOnePass(const std::string& pattern, const FileInfo& file,
                                                TextFile text, std::vector<std::string> warnings,
                                                std::size_t width);

}  // namespace lochan

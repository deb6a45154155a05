#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/text/text_input.h"
#include "input/files_table.h"
#include "input/input_hints.h"
#include "options/options.h"

namespace lochan {

/// CSV or JSON files as a table. They are read twice: first in full, to find each column's type and how it
/// spells dates and numbers, and then for the rows. So a late row can never prove the types wrong.
/// With InputHints::guess, one large file may be read only once.
///
/// Null for JSON whose nesting no hint describes.
std::shared_ptr<const FilesTable> OpenTextFiles(const std::string& pattern, bool is_json,
                                                std::vector<FileInfo> files,
                                                const std::shared_ptr<Storage>& storage,
                                                const Options& options, InputHints hints,
                                                const Context& context);

}  // namespace lochan

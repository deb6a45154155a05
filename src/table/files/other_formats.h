#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/tasks/context.h"
#include "storage/storage.h"

/// Paimon, Iceberg, Delta, Hudi and Hive ACID tables, and the output of Spark's streaming jobs, whose rows
/// are not simply their files. A directory table neither reads nor deletes those files.
namespace lochan {

/// The directory of such a table, if `path` is a file or directory of the kind that only its metadata has.
std::optional<std::string_view> FindOtherFormat(std::string_view path);

/// Throws kUnsupported if `path` is such a file or directory, below `location`.
void RefuseOtherFormatAt(std::string_view location, std::string_view path);

/// Throws kUnsupported if a wildcard has matched data files of such a table. `listed` has the other files
/// that an object store showed on the way, for which FindOtherFormat() holds.
void RefuseOtherFormatsAmong(Storage& storage, const std::string& pattern,
                             const std::vector<FileInfo>& matched, const std::vector<std::string>& listed,
                             const Context& context);

/// Throws kUnsupported if `location` is the directory of such a table; or, with `or_inside`, if it lies in
/// one. A directory above it that may not be listed is passed over.
void RefuseOtherFormats(Storage& storage, const std::string& location, bool or_inside,
                        const Context& context);

}  // namespace lochan

#pragma once

#include <future>

#include "table/directory/commit/commit_record.h"

/// The checks before a write deletes files, so that lochan destroys only what it understands.
namespace lochan {

/// Starts to check that the table's directory has not become, and is not part of, a table of another format.
std::future<void> StartCheckForOtherFormats(const DirectoryTable& table);

/// Refuses to delete a file that may not be data, that another table shares, that lies behind a link, or that
/// holds values which the table does not show: a column or a partition level that it does not declare.
void CheckCanDelete(const DirectoryTable& table, const std::vector<DirectoryChange>& changes);

/// The key of a `key=value` directory between a data file and its partition's directory; else empty.
std::string UndeclaredLevel(const DirectoryTable& table, std::string_view directory, std::string_view file);

/// Refuses to rewrite files while an option has their malformed rows skipped or read as null.
void RefuseLenientReading(const DirectoryTable& table);

}  // namespace lochan

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lochan {

enum class FileRole : std::uint8_t {
  kData,
  kHidden,  ///< A marker, another job's staging, a directory placeholder.
  /// Plainly of another format, or empty and not lochan's. It is skipped with a warning, and never deleted.
  kForeign,
};

/// What a file is to a table of `format`. `relative` is its path below its partition's directory.
/// Scans, statistics and clean-up all ask here, so they cannot disagree.
FileRole RoleOf(std::string_view relative, std::int64_t size, std::string_view format);

/// Whether a data file's name leaves no doubt that it is one: it has no suffix, one of the format's, or one
/// of `more_suffixes`, which has commas between them. A scan reads the others too, but no write deletes them.
bool IsNamedAsData(std::string_view name, std::string_view format, std::string_view more_suffixes);

/// In this file, pyarrow, Dask and old versions of Spark list a directory's Parquet files with their footers.
inline constexpr std::string_view kSummaryName = "_metadata";

/// Refuses a file that is hidden only by a directory such as `_year=2026`, which Spark would read. `relative`
/// is its path below `directory`. A directory whose key ends in one of `keys`, such as `_old_dt=1`, is taken
/// to be hidden on purpose.
void RefuseUnderscoreKey(std::string_view directory, std::string_view relative,
                         const std::vector<std::string>& keys);

/// Whether a file means nothing once its directory's data files are gone: the marker, the summary, Hadoop's
/// checksum of a file, or a placeholder for a directory.
bool GoesWithData(std::string_view relative);

}  // namespace lochan

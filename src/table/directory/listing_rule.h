#pragma once

#include <cstdint>
#include <string_view>

namespace lochan {

enum class FileRole : std::uint8_t {
  kData,
  kHidden,   ///< A marker, another job's staging, a directory placeholder.
  kForeign,  ///< Empty, or plainly of another format. It is skipped with a warning, and never deleted.
};

/// What a file is to a table of `format`. `relative` is its path below its partition's directory.
/// Scans, statistics and clean-up all ask here, so they cannot disagree.
FileRole RoleOf(std::string_view relative, std::int64_t size, std::string_view format);

}  // namespace lochan

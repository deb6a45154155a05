#pragma once

#include <optional>
#include <string>

namespace lochan::hive {

/// lochan's path for a location that the metastore has. Nothing if lochan cannot reach it.
std::optional<std::string> PathOf(std::string_view location);

/// Hadoop's spelling of a path. A path on S3 gets the scheme of the location `like` if that is on S3 too, and
/// otherwise `s3a`.
std::string LocationOf(std::string_view path, std::string_view like);

}  // namespace lochan::hive

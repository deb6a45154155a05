#include "catalog/hive/locations.h"

#include "lochan/error.h"
#include "storage/path.h"

namespace lochan::hive {

// One without a scheme is on the metastore's default file system, which may be any.
std::optional<std::string> PathOf(std::string_view location) {
  if (!location.starts_with("file:/") && !location.starts_with("s3") && !location.starts_with("oss://"))
    return std::nullopt;
  try {
    return location.contains(":/") ? std::optional(NormalizeLocation(location)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string LocationOf(std::string_view path, std::string_view like) {
  if (!IsObjectPath(path)) return "file:" + std::string(path);
  if (!path.starts_with("s3:")) return std::string(path);
  return std::string(like.starts_with("s3") ? like.substr(0, like.find(':')) : "s3a").append(path.substr(2));
}

}  // namespace lochan::hive

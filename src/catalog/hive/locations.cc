#include "catalog/hive/locations.h"

#include "base/format.h"
#include "base/text.h"
#include "lochan/error.h"
#include "storage/path.h"
#include "storage/stores.h"

namespace lochan::hive {

// A location without a scheme is on the metastore's default file system, which lochan does not know.
std::optional<std::string> PathOf(std::string_view location) {
  if (!EqualsIgnoreCase(location.substr(0, 6), "file:/") && SchemeOf(location).empty()) return std::nullopt;
  try {
    std::string path = NormalizeLocation(location);
    StoreTypeOf(path);  // It refuses a scheme that lochan has no store for.
    return path;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string LocationOf(std::string_view path, std::string_view like) {
  const StoreType& type = StoreTypeOf(path);
  if (type.scheme.empty()) return "file:" + std::string(path);
  const std::string_view scheme =
      FindStoreType(SchemeOf(like)) == &type ? SchemeOf(like) : type.hadoop_scheme;
  return Format("{}{}", scheme, path.substr(type.scheme.size()));
}

}  // namespace lochan::hive

#include "catalog/open_catalog.h"

#include "base/catalog_options.h"
#include "base/errors.h"
#include "base/text.h"
#include "catalog/filesystem/filesystem_catalog.h"
#include "catalog/sql/sql_catalog.h"

namespace lochan {

std::unique_ptr<Catalog> OpenCatalog(std::string_view address, const std::string& warehouse,
                                     const Options& options, const std::shared_ptr<Storage>& storage,
                                     const Context& context) {
  constexpr std::string_view kSqlite = "sqlite:";
  if (address == "filesystem" || (address.empty() && IsObjectPath(warehouse)))
    return MakeFilesystemCatalog(warehouse, storage);
  if (!address.empty() && !address.starts_with(kSqlite)) {
    // Only the scheme is repeated: the rest may hold a password.
    Fail(ErrorCode::kUnsupported, "lochan has no catalog of the kind {}. Use sqlite:FILE or filesystem.",
         Excerpt(address.substr(0, address.find_first_of(":= "))));
  }
  const std::string path = address.empty() ? JoinPath(warehouse, "_lochan/catalog.db")
                                           : NormalizeLocation(address.substr(kSqlite.size()));
  if (IsObjectPath(path)) {
    Fail(ErrorCode::kInvalidArgument,
         "A SQLite catalog cannot be on an object store. Give a local file: sqlite:catalog.db.");
  }
  return MakeSqlCatalog(OpenSqlite(path, context), options.Text(option::kCatalogKey), warehouse);
}

}  // namespace lochan

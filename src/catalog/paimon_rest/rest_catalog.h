#pragma once

#include "catalog/catalog.h"

namespace lochan {

inline bool IsRestAddress(std::string_view address) {
  return address.starts_with("http://") || address.starts_with("https://");
}

/// A client of Paimon's REST catalog. `warehouse` is the name under which the server knows the catalog, or
/// empty. Does no I/O.
std::unique_ptr<Catalog> MakeRestCatalog(std::string_view address, std::string warehouse,
                                         const Options& options, std::shared_ptr<Storage> storage,
                                         const Context& context);

}  // namespace lochan

#pragma once

#include "catalog/catalog.h"

namespace lochan {

inline bool IsIcebergRestAddress(std::string_view address) { return address.starts_with("iceberg+"); }

/// A client of an Iceberg REST catalog, at `iceberg+https://host/path`. `warehouse` is sent as it is, unless
/// it is empty. Does no I/O.
std::unique_ptr<Catalog> MakeIcebergRestCatalog(std::string_view address, std::string warehouse,
                                                const Options& options, std::shared_ptr<Storage> storage,
                                                const Context& context);

}  // namespace lochan

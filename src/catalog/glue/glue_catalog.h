#pragma once

#include "catalog/catalog.h"

namespace lochan {

inline constexpr std::string_view kGlueAddress = "glue";

/// A client of AWS Glue's data catalog. `warehouse` is for the databases that have no location, and may be
/// empty. Does no I/O.
std::unique_ptr<Catalog> MakeGlueCatalog(std::string warehouse, const Options& options,
                                         const Context& context);

}  // namespace lochan

#pragma once

#include "base/tasks/context.h"
#include "catalog/catalog.h"

namespace lochan {

inline bool IsHiveAddress(std::string_view address) { return address.starts_with("thrift://"); }

/// A Hive metastore. If there is a `warehouse`, new databases go there, and so do the new tables of
/// `default`. Opening does no I/O.
std::unique_ptr<Catalog> MakeHiveCatalog(std::string_view address, std::string warehouse,
                                         const Options& options, std::shared_ptr<Storage> storage,
                                         const Context& context);

}  // namespace lochan

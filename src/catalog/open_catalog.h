#pragma once

#include "base/tasks/context.h"
#include "catalog/catalog.h"

namespace lochan {

/// The catalog that `address` names: `sqlite:FILE`, `postgresql://...`, `mysql://...`, `thrift://...` or
/// `filesystem`. If it is empty, a SQLite file inside a local warehouse, and the filesystem catalog on an
/// object store. Opening does no I/O.
std::unique_ptr<Catalog> OpenCatalog(std::string_view address, const std::string& warehouse,
                                     const Options& options, const std::shared_ptr<Storage>& storage,
                                     const Context& context);

}  // namespace lochan

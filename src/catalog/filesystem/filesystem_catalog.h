#pragma once

#include "base/tasks/context.h"
#include "catalog/catalog.h"

namespace lochan {

/// A catalog of small files under `<warehouse>/_lochan/`. They are kept out of the tables' directories,
/// where other tools would take them for data. A Paimon table in its usual place is only its directory, as in
/// Paimon's filesystem catalog. It cannot manage partitions, and refuses the options of locks.
std::unique_ptr<Catalog> MakeFilesystemCatalog(std::string warehouse, const Options& options,
                                               std::shared_ptr<Storage> storage, const Context& context);

}  // namespace lochan

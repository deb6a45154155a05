#pragma once

#include "base/tasks/context.h"
#include "catalog/catalog.h"

namespace lochan {

/// A catalog, with what its address and the warehouse turned out to mean.
struct OpenedCatalog {
  std::unique_ptr<Catalog> catalog;
  /// The directory of new tables. Empty if none was given, or if the catalog chooses their places.
  std::string warehouse;
  /// The name under which a REST server knows the catalog, if the user gave one.
  std::string name;
  /// Distinguishes this catalog from others that share the warehouse. It holds no secret.
  std::string identity;
};

/// The catalog that `address` names: `sqlite:FILE`, `postgresql://...`, `mysql://...`, `thrift://...`,
/// `http(s)://...`, `iceberg+http(s)://...`, `glue` or `filesystem`. If it is empty, a SQLite file inside a
/// local warehouse, and the filesystem catalog on an object store. Opening does no I/O.
OpenedCatalog OpenCatalog(std::string_view address, const std::string& warehouse, const Options& options,
                          const std::shared_ptr<Storage>& storage, const Context& context);

[[noreturn]] void FailWithoutWarehouse();

}  // namespace lochan

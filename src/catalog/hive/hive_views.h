#pragma once

#include "catalog/hive/metastore.h"
#include "catalog/view.h"

namespace lochan::hive {

/// It must not outlive `metastore`.
std::unique_ptr<ViewStore> MakeHiveViews(Metastore& metastore);

}  // namespace lochan::hive

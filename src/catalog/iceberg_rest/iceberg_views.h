#pragma once

#include "catalog/iceberg_rest/iceberg_api.h"
#include "catalog/view.h"
#include "storage/storage.h"

namespace lochan::iceberg_rest {

/// The current version in the metadata file of an Iceberg view.
View ReadViewFile(const TableName& name, Storage& storage, const std::string& path);

/// It must not outlive `api`.
std::unique_ptr<ViewStore> MakeIcebergViews(IcebergApi& api);

}  // namespace lochan::iceberg_rest

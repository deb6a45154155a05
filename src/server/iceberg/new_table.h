#pragma once

#include <nlohmann/json.hpp>

namespace lochan::iceberg_server {

/// The metadata for a `CreateTableRequest`. As in Iceberg's own catalogs, the fields of the schema and of the
/// partition spec are numbered anew.
nlohmann::json NewTableMetadata(const nlohmann::json& request, const std::string& location);

}  // namespace lochan::iceberg_server

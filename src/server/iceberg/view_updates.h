#pragma once

#include <nlohmann/json.hpp>

/// Changes to the metadata of an Iceberg view, whose SQL the server only keeps.
namespace lochan::iceberg_server {

/// The metadata of a view that has no version yet.
nlohmann::json EmptyView(const std::string& location);

/// Applies the protocol's updates. Throws kInvalidArgument for one that does not fit.
nlohmann::json UpdatedView(nlohmann::json view, const nlohmann::json& updates);

}  // namespace lochan::iceberg_server

#pragma once

#include <nlohmann/json.hpp>

/// Checks of what clients send, so that none can leave a table that others cannot open. Each throws
/// kInvalidArgument, or one of the JSON library's exceptions.
namespace lochan::iceberg_server {

/// The parts of a table's update that go into its metadata as they are.
void CheckUpdate(const nlohmann::json& update);

void CheckSchema(const nlohmann::json& schema);

/// That the table has a current schema, partition spec and sort order, and that they fit each other and its
/// format version.
void CheckDefinition(const nlohmann::json& document);

}  // namespace lochan::iceberg_server

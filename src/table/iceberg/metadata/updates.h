#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

/// Changes to a metadata file's JSON. Whatever they do not concern stays as it is.
namespace lochan::iceberg {

/// Each is an object with an `action`, as Iceberg's REST protocol spells it.
using Updates = std::vector<nlohmann::json>;

/// The metadata of a table that has no schema, partition spec or sort order yet.
nlohmann::json EmptyDocument(int format_version, const std::string& uuid, const std::string& location);
/// Adds the members that early writers of version 1 left out, and that the rest of this file needs.
nlohmann::json Completed(nlohmann::json document);
/// `millis` is the time of the change.
nlohmann::json Updated(nlohmann::json document, const Updates& updates, std::int64_t millis);

/// A schema, and the fields of a partition spec. The document need not be Completed().
nlohmann::json SchemaIn(const nlohmann::json& document, std::int32_t id);
nlohmann::json SpecIn(const nlohmann::json& document, std::int32_t id);

}  // namespace lochan::iceberg

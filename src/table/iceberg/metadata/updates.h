#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <functional>
#include <nlohmann/json.hpp>

/// Changes to a metadata file's JSON. Whatever they do not concern stays as it is.
namespace lochan::iceberg {

/// Each is an object with an `action`, as Iceberg's REST protocol spells it.
using Updates = std::vector<nlohmann::json>;

/// The metadata of a table that has no schema, partition spec or sort order yet.
nlohmann::json EmptyDocument(int format_version, const std::string& uuid, const std::string& location);
/// Adds the members that early writers of version 1 left out, and that the rest of this file needs.
nlohmann::json Completed(nlohmann::json document);
/// `millis` is the time of the change. Throws kInvalidArgument for an update that does not fit the table, and
/// kConflict for one that would have fitted an earlier state of it.
nlohmann::json Updated(nlohmann::json document, const Updates& updates, std::int64_t millis);

/// Lists `file`, which holds the metadata of the time `millis`, among the earlier metadata files. Returns
/// those that are then more than `most`, and no longer listed.
std::vector<std::string> ExtendMetadataLog(nlohmann::json& document, const std::string& file,
                                           std::int64_t millis, std::int64_t most);

/// Whether two schemas differ in no more than their ids.
bool IsSameSchema(const nlohmann::json& a, const nlohmann::json& b);
/// Visits the id of each field of a schema or a type, at any depth. A struct's own fields come before those
/// inside them, which is the order in which Iceberg numbers a new table's.
void ForEachFieldId(nlohmann::json& type, const std::function<void(nlohmann::json& id)>& visit);

/// A schema, and the fields of a partition spec. The document need not be Completed().
nlohmann::json SchemaIn(const nlohmann::json& document, std::int32_t id);
nlohmann::json SpecIn(const nlohmann::json& document, std::int32_t id);

}  // namespace lochan::iceberg

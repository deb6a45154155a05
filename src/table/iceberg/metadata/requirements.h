#pragma once

#include <optional>
#include <string>

#include "table/iceberg/metadata/updates.h"

/// In Iceberg's REST protocol, a commit is updates together with the requirements under which they are right.
namespace lochan::iceberg {

/// What must still hold of the metadata `base` for the updates that were computed from it.
nlohmann::json RequirementsFor(const nlohmann::json& base, const Updates& updates);

/// Describes the first requirement that the Completed() document does not meet. Refuses an unknown one.
std::optional<std::string> FindUnmet(const nlohmann::json& document, const nlohmann::json& requirements);

/// The updates that make a table without snapshots from nothing.
Updates UpdatesToCreate(const nlohmann::json& document);

}  // namespace lochan::iceberg

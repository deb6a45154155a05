#pragma once

#include "session/session.h"

namespace lochan {

inline constexpr std::string_view kInformationSchema = "information_schema";

/// `information_schema.tables` and its like, for the current catalog or for the one that the name starts
/// with. Null for any other name. A scan looks only at the databases and tables that its conditions allow.
std::shared_ptr<const Table> OpenInformationSchema(const Session& session, const TableReference& name);

}  // namespace lochan

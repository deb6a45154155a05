#pragma once

#include "session/session.h"

namespace lochan {

/// Throws, showing a row, unless all that the table now holds meets the constraints of `definition`.
void CheckStoredRows(Session& session, const TableDefinition& definition,
                     const std::optional<std::string>& branch = {});

}  // namespace lochan

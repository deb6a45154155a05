#pragma once

#include "table/kind.h"

namespace lochan::paimon {

/// These implement TableKind's methods for Paimon tables.
FileFate FateOf(std::string_view relative);
TableKind::FateByPath FatesAfterFailedCreation(const TableHandle& directory, const TableDefinition& table,
                                               const std::string& creator);

}  // namespace lochan::paimon

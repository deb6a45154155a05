#pragma once

#include "table/kind.h"
#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// The procedures of `sys` that only Paimon tables have.
bool HasProcedure(std::string_view name);
Result Call(const PaimonTable& table, const ProcedureCall& call);

}  // namespace lochan::paimon

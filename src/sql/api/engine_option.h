#pragma once

#include "base/errors.h"
#include "table/table.h"

namespace lochan {

/// Refuses a table that asks for the engine's own file source, as one made by another tool may. Call it
/// before splitting a read or write into tasks.
inline void RefuseEnginesOwnSource(const TableDefinition& table) {
  if (!table.schema.options.Is(option::kImplementation, "engine")) return;
  Fail(ErrorCode::kUnsupported,
       "{} sets format-table.implementation=engine, and the engine's own file source would skip lochan's "
       "commit and markers. Unset that property.",
       table.name.ToString());
}

}  // namespace lochan

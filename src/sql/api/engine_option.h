#pragma once

#include "base/errors.h"
#include "table/table.h"

namespace lochan {

/// For a read or write that is split into tasks. Another tool may have made the table.
inline void RefuseEnginesOwnSource(const TableDefinition& table) {
  if (!table.schema.options.Is(option::kImplementation, "engine")) return;
  Fail(ErrorCode::kUnsupported,
       "{} sets format-table.implementation=engine, and the engine's own file source would skip lochan's "
       "commit and markers. Unset that property.",
       table.name.ToString());
}

}  // namespace lochan

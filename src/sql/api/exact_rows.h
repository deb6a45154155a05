#pragma once

#include "session/query_engine.h"

namespace lochan {

/// As QueryEngine::ReadWhere(), but instants keep their nanoseconds, which DuckDB has only for times without
/// a zone. `columns` are positions in the table's schema.
std::unique_ptr<RowSource> ReadExactRows(QueryEngine& engine, std::shared_ptr<const Table> table,
                                         const std::vector<int>& columns, std::string_view condition);

}  // namespace lochan

#pragma once

#include <memory>

#include "session/query_engine.h"
#include "table/row_order.h"

namespace lochan {

/// All the table's rows, in that order. The result runs a query, and must not outlive the engine.
std::unique_ptr<RowSource> SortRows(QueryEngine& engine, const std::shared_ptr<const Table>& rows,
                                    const RowOrder& order);

}  // namespace lochan

#pragma once

#include "session/session.h"

namespace lochan {

using RowCounts = std::vector<std::optional<std::int64_t>>;

/// ANALYZE TABLE whose footers other processes read. `spread` gets packed batches of files, and returns what
/// CountRowsOf() gives for them all, in order.
Result AnalyzeElsewhere(Session& session, const statement::Analyze& analyze,
                        const std::function<RowCounts(const std::vector<std::string>&)>& spread);
RowCounts CountRowsOf(const Session& session, std::string_view batch);

}  // namespace lochan

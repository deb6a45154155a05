#pragma once

#include <memory>

#include "session/session.h"

namespace lochan {

/// Wraps a query that is no more than all of the Parquet `files`. Where a write needs no cast, its rows then
/// go from the files to the write, and are not converted to the query engine's form and back.
std::unique_ptr<RunningQuery> WithDirectLoad(Session& session, std::unique_ptr<RunningQuery> query,
                                             std::shared_ptr<const Table> files);

}  // namespace lochan

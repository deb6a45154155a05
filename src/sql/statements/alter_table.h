#pragma once

#include "session/session.h"

namespace lochan {

/// Changes a table's schema or options, unless its stored rows would then be misread. Throws kAlreadyExists,
/// with nothing changed, if another job changed the table at the same time.
Result Alter(Session& session, const std::shared_ptr<const WritableTable>& table,
             const std::function<void(TableSchema&)>& change);

/// Adds a column that the rows which exist do not have.
void AppendColumn(TableSchema& schema, const Field& column);

}  // namespace lochan

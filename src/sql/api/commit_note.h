#pragma once

#include "session/session.h"
#include "sql/parser/statement.h"

namespace lochan {

/// Tells the session what a table's history is to say of the statement, if that is one that commits. Returns
/// its operation.
std::string DescribeForHistory(Session& session, const Statement& statement, const QueryText& text);

}  // namespace lochan

#pragma once

#include "sql/change/change_query.h"

namespace lochan {

/// The query for the rows that meet a condition, which are to be deleted. If the condition is on partition
/// keys alone, it opens no file.
std::unique_ptr<ChangeQuery> QueryForDeletion(Session& session, RowChange& change, const std::string& alias,
                                              const QueryText& condition);

/// INSERT ... REPLACE WHERE: deletes the rows that meet the condition, and adds `rows`, which have the
/// table's columns. Refuses a row that does not meet it.
Result ReplaceWhere(Session& session, const std::shared_ptr<const WritableTable>& table,
                    const std::string& alias, const QueryText& condition, RowSource& rows);

}  // namespace lochan

#pragma once

#include "lochan/lake.h"

namespace lochan {

/// The ways to complete `word`, which follows `before` in a statement that goes on with `after`: keywords,
/// databases, tables, views, and the columns of the tables that the statement names. Sorted. It changes
/// nothing, and leaves out what it cannot look up.
std::vector<std::string> CompleteSql(Lake& lake, std::string_view before, std::string_view word,
                                     std::string_view after);

}  // namespace lochan

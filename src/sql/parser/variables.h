#pragma once

#include "lochan/variable.h"
#include "session/names.h"

namespace lochan {

/// Adds variables to `known`, with their names in lower case. Refuses a name that `:name` could not be, and a
/// number that is none.
void AddVariables(const Variables& given, Variables& known);

/// The script up to the statement's end, in which each of the statement's `:name` is one literal and each
/// `IDENTIFIER(:name)` quoted names. Nothing if it has no variables. Throws for one that is not set.
std::optional<std::string> BindVariables(const QueryText& statement, const Variables& variables);

}  // namespace lochan

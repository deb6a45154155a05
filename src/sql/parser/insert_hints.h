#pragma once

#include "input/input_hints.h"
#include "sql/parser/statement.h"

namespace lochan {

/// Follows the plain columns and the `*` of a query's select list to `targets`, the columns that it fills: in
/// order, or with `by_name`, by their names.
InputHints HintsFor(const QueryText& query, const std::vector<Field>& targets, bool by_name);

}  // namespace lochan

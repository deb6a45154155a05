#pragma once

#include <arrow/type_fwd.h>

namespace lochan {

/// Whether all text in the array, at any depth, is UTF-8. Arrow's and ORC's readers do not check that, and
/// DuckDB can loop for ever on what is not.
bool HoldsOnlyUtf8(const arrow::Array& values);

}  // namespace lochan

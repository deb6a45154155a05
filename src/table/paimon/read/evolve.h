#pragma once

#include <arrow/type_fwd.h>

#include "schema/data_type.h"

namespace lochan::paimon {

/// Whether values of one type are values of the other as they are. Nested types never are.
bool IsSameType(const DataType& a, const DataType& b);

/// A column that was written as `from`, now that it is `to`. The fields of rows go by their ids, and values
/// are cast as Paimon casts them, with instants in UTC.
std::shared_ptr<arrow::Array> Evolve(const std::shared_ptr<arrow::Array>& values, const DataType& from,
                                     const DataType& to);

}  // namespace lochan::paimon

#pragma once

#include <arrow/type_fwd.h>

#include "schema/data_type.h"

namespace lochan::paimon {

/// Whether Java Paimon lets a column go from one type to the other, and can then read its old files.
bool JavaCasts(const DataType& from, const DataType& to);

/// Whether values of type `a` are valid values of type `b` without a cast. Always false for nested types.
bool IsSameType(const DataType& a, const DataType& b);

/// Converts a column that was written as `from` to its current type, `to`. The fields of a row type are
/// matched by id. Values are cast as Paimon casts them, with instants in UTC.
std::shared_ptr<arrow::Array> Evolve(const std::shared_ptr<arrow::Array>& values, const DataType& from,
                                     const DataType& to);

}  // namespace lochan::paimon

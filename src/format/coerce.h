#pragma once

#include "schema/data_type.h"

namespace lochan {

/// As Arrow's cast, but truncates times to the unit of `type`, always towards the past.
arrow::Result<std::shared_ptr<arrow::Array>> CastCuttingTimes(const arrow::Array& values,
                                                              const std::shared_ptr<arrow::DataType>& type);

/// Whether an instant, at any depth, has digits finer than a microsecond.
bool HasNanosecondInstants(const arrow::ArrayData& values);

/// Refuses a time with digits that its column's type declares, but that a table cannot store.
void CheckTimesAreStored(const arrow::ArrayData& values, const Field& column);

/// The columns with every TIME declared to nanoseconds, so that CheckTimesAreStored() refuses any value that
/// would be truncated. Use it for a table whose types were inferred from its rows.
std::vector<Field> WithFinestTimes(std::vector<Field> columns);

/// Converts values that a program supplied to the type of `column`. Returns the same array if it already has
/// that type. Unlike Conform(), it rounds a float to a decimal and truncates a time to the column's unit, as
/// INSERT does. An error names the column.
std::shared_ptr<arrow::Array> Coerce(const std::shared_ptr<arrow::Array>& values, const Field& column);

}  // namespace lochan

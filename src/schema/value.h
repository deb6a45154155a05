#pragma once

#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <string>
#include <variant>

#include "schema/data_type.h"

namespace lochan {

using Int128 = __int128;

/// One value of a type that is not nested. Which alternative holds it follows from the type:
///   std::int64_t  booleans, integers, days since 1970, and times in the type's stored unit
///   double        floats and doubles
///   Int128        decimals, unscaled
///   std::string   text and bytes
using Value = std::variant<std::monostate, std::int64_t, double, Int128, std::string>;

inline bool IsNull(const Value& value) { return value.index() == 0; }

/// Orders two values of one type: null first, NaN last and equal to itself, -0.0 equal to 0.0.
std::weak_ordering Compare(const Value& a, const Value& b);

/// The value in one row of an array. The array's type must be one that DataType::ToArrow() returns.
Value ValueAt(const arrow::Array& array, std::int64_t row);

/// Appends a value. The builder's type must be one that DataType::ToArrow() returns.
void AppendValue(arrow::ArrayBuilder& builder, const Value& value);

std::shared_ptr<arrow::Array> RepeatValue(const DataType& type, const Value& value, std::int64_t count);

/// Division that rounds down, as calendars need.
inline std::int64_t FloorDivide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

Int128 PowerOfTen(int exponent);

/// The shortest two's complement, most significant byte first.
std::string ToBigEndian(Int128 value);
/// Throws kCorrupt unless there are 1 to 16 bytes.
Int128 FromBigEndian(std::string_view bytes);

}  // namespace lochan

#pragma once

#include <span>

#include "schema/value.h"

/// Paimon's BinaryRow, in which manifests keep partitions, keys and statistics.
namespace lochan::paimon {

/// The field count, and then the row. Rows are compared and hashed as bytes, so the bytes are exactly those
/// that Java writes. A value of a nested type must be null.
std::string EncodeRow(const std::vector<Field>& fields, std::span<const Value> values);

/// Null for a nested type, and for a timestamp that no Value can hold. Throws kCorrupt.
Value DecodeField(std::string_view row, std::size_t position, const DataType& type);
std::vector<Value> DecodeRow(std::string_view row, const std::vector<Field>& fields);

/// How many fields a row has.
std::size_t FieldCount(std::string_view row);

/// Java's hash of a row that EncodeRow() made.
std::int32_t HashOf(std::string_view row);
/// The bucket of a bucket key that EncodeRow() made.
std::int32_t BucketOf(std::string_view row, std::int32_t buckets);

}  // namespace lochan::paimon

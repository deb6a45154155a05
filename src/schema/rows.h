#pragma once

#include <optional>

#include "schema/value.h"

namespace lochan {

/// A few rows of values that are not nested.
using Rows = std::vector<std::vector<Value>>;

std::shared_ptr<arrow::RecordBatch> ToBatch(const std::vector<Field>& columns, const Rows& rows);

std::shared_ptr<arrow::Array> ArrayOfLongs(std::vector<std::int64_t> numbers);
/// The rows at those positions.
std::shared_ptr<arrow::RecordBatch> TakeRows(const arrow::RecordBatch& rows,
                                             std::vector<std::int64_t> positions);

inline Value OrNull(const std::optional<std::int64_t>& number) { return number ? Value(*number) : Value(); }

/// Null for empty text.
inline Value TextOrNull(const std::string& text) { return text.empty() ? Value() : text; }

}  // namespace lochan

#pragma once

#include <optional>
#include <string>

#include "schema/value.h"

namespace lochan {

enum class Spelling : std::uint8_t {
  /// Paimon's cast to a string: `2026-05-01 10:15:00.000`, `1.0E10`. Instants are in UTC.
  kPaimon,
  /// Java's text for Paimon's internal value, as `partition.legacy-name` has it: `20574`, `2026-05-01T10:15`.
  kLegacy,
  /// `2026-05-01T10:15:00`, with a fraction only if there is one, and `Z` after an instant.
  kIso,
};

/// A value that is not null, as text. Bytes are given as they are.
std::string FormatValue(const DataType& type, const Value& value, Spelling spelling = Spelling::kPaimon);

/// The value that `text` spells exactly, or nothing: a number that would have to be rounded or does not
/// fit is not a value of the type. Dates and times are ISO 8601, with a space or a `T`, and an instant
/// without an offset is in UTC.
std::optional<Value> ParseValue(const DataType& type, std::string_view text);

/// The value of Field::default_value; null if there is none. Refuses text that is not of the column's type.
Value DefaultOf(const Field& column);

/// Days since 1970, if that is a day of the calendar.
std::optional<std::int64_t> DayNumber(int year, int month, int day);

/// Whether the text of a timestamp ends with a zone or an offset.
bool HasOffset(std::string_view timestamp);

}  // namespace lochan

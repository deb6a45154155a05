#pragma once

#include <optional>
#include <string>

#include "options/options.h"
#include "schema/value.h"

/// Values as people and spreadsheets write them.
namespace lochan {

/// The conventions of a file that a single value may not reveal.
struct Conventions {
  enum class DateOrder : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };

  char decimal_mark = 0;  ///< `.` or `,`; 0 if it is unknown.
  DateOrder date_order = DateOrder::kUnknown;
  /// The user chose the order, so it holds even for dates with dots.
  bool order_is_given = false;

  static Conventions From(const Options& options);
  bool operator==(const Conventions&) const = default;
};

/// A number without its currency sign and thousands separators, and with a decimal point: `-1.234,5 €` gives
/// `-1234.5`.
std::optional<std::string> PlainNumber(std::string_view text, char decimal_mark);

/// The value that a cell spells. Where a convention is unknown, the plain spelling (`1.234`, ISO 8601) is
/// taken as such, and any other only if it has one meaning. Bytes are in base64. Nothing is ever rounded.
std::optional<Value> ParseCell(const DataType& type, std::string_view text, Conventions conventions);

/// Why ParseCell() gave nothing, and what would help.
std::string ExplainCell(const DataType& type, std::string_view text, Conventions conventions);

/// Whether this is one of the ways that tools write a missing value, such as `NA` or `\N`.
bool IsNullWord(std::string_view text);

/// A column's name without letter case, spaces and punctuation, for telling that two names are the same.
std::string LooseName(std::string_view name);

}  // namespace lochan

#include "schema/value_text.h"

#include <array>
#include <chrono>
#include <cmath>

#include "base/errors.h"
#include "base/format.h"
#include "base/text.h"
#include "schema/time_zone.h"

namespace lochan {
namespace {

using enum TypeKind;

std::int64_t UnitsPerSecond(const DataType& type) {
  return static_cast<std::int64_t>(PowerOfTen(type.stored_digits()));
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  std::string digits = Format("{:0{}}", unscaled < 0 ? -unscaled : unscaled, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

// The shortest text that reads back exactly. kIso writes an exponent as `1e+16`; the other spellings follow
// Java, as in `1.0E7`.
template <typename Float>
std::string FormatFloating(Float value, Spelling spelling) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  const double size = std::abs(value);
  const bool iso = spelling == Spelling::kIso;
  const bool plain = size == 0 || (iso ? size >= 1e-4 && size < 1e16 : size >= 1e-3 && size < 1e7);
  std::array<char, 64> buffer{};
  std::string text(buffer.data(),
                   std::to_chars(buffer.begin(), buffer.end(), value,
                                 plain ? std::chars_format::fixed : std::chars_format::scientific)
                       .ptr);
  if (plain) return text.contains('.') ? text : text + ".0";
  if (iso) return text;
  const std::size_t e = text.find('e');
  return Format("{}{}E{}", text.substr(0, e), text.contains('.') ? "" : ".0", std::stoi(text.substr(e + 1)));
}

// Counts in 400-year eras, because std::chrono's years end at 32767.
std::string FormatDate(std::int64_t days) {
  constexpr std::int64_t kDaysPerEra = 146097;
  const std::int64_t eras = FloorDivide(days, kDaysPerEra);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days - eras * kDaysPerEra))};
  const std::int64_t year = static_cast<int>(date.year()) + 400 * eras;
  return Format("{}{:04}-{:02}-{:02}", year < 0 ? "-" : "", std::abs(year),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string FormatTimeOfDay(const DataType& type, std::int64_t units, Spelling spelling) {
  const std::int64_t seconds = units / UnitsPerSecond(type);
  std::string fraction = Format("{:0{}}", units % UnitsPerSecond(type), type.stored_digits());
  fraction.resize(9, '0');
  std::size_t digits = fraction.find_last_not_of('0') + 1;
  if (spelling == Spelling::kPaimon) {
    digits = std::max<std::size_t>(digits, type.precision);
  } else {
    digits = (digits + 2) / 3 * 3;
  }
  std::string text = Format("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
  if (spelling != Spelling::kLegacy || seconds % 60 != 0 || digits > 0)
    text += Format(":{:02}", seconds % 60);
  return digits > 0 ? text + "." + fraction.substr(0, digits) : text;
}

std::string FormatTimestamp(const DataType& type, std::int64_t units, Spelling spelling) {
  const std::int64_t per_day = kSecondsPerDay * UnitsPerSecond(type);
  return FormatDate(FloorDivide(units, per_day)) + (spelling == Spelling::kPaimon ? " " : "T") +
         FormatTimeOfDay(type, (units % per_day + per_day) % per_day, spelling) +
         (spelling == Spelling::kIso && type.kind == kTimestampLtz ? "Z" : "");
}

// Reads pieces off the front of a date or time.
struct Scanner {
  std::string_view rest;

  bool Skip(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }

  // Takes up to `most` digits and returns their value, or -1 if there are fewer than `least`.
  int Digits(std::size_t least, std::size_t most) {
    std::size_t count = 0;
    int value = 0;
    while (count < most && count < rest.size() && IsDigit(rest[count]))
      value = value * 10 + (rest[count++] - '0');
    rest.remove_prefix(count);
    return count >= least ? value : -1;
  }

  std::optional<std::int64_t> Date() {
    const int year = Digits(4, 4);
    const int month = Skip('-') ? Digits(1, 2) : -1;
    const int day = Skip('-') ? Digits(1, 2) : -1;
    return year < 0 ? std::nullopt : DayNumber(year, month, day);
  }

  std::optional<std::int64_t> TimeOfDay(const DataType& type) {
    const int hour = Digits(1, 2);
    const int minute = Skip(':') ? Digits(2, 2) : -1;
    const int second = Skip(':') ? Digits(2, 2) : 0;
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59) return std::nullopt;
    std::int64_t units = hour * 3600 + minute * 60 + second;
    const bool has_fraction = Skip('.');
    for (int i = 0; i < type.stored_digits(); ++i) units = units * 10 + (has_fraction ? Digits(0, 1) : 0);
    // Digits beyond the type's unit may only be zeros. Any other digit is left unread, so the parse fails.
    while (has_fraction && Skip('0')) {
    }
    return units;
  }

  // Seconds east of UTC.
  std::optional<std::int64_t> Offset() {
    Skip(' ');
    if (rest.empty() || Skip('Z') || Skip('z')) return 0;
    if (rest == "UTC") {
      rest = {};
      return 0;
    }
    const int sign = Skip('+') ? 1 : Skip('-') ? -1 : 0;
    const int hours = Digits(2, 2);
    Skip(':');
    const int minutes = rest.empty() ? 0 : Digits(2, 2);
    if (sign == 0 || hours < 0 || hours > 18 || minutes < 0 || minutes > 59) return std::nullopt;
    return sign * (hours * 3600 + minutes * 60);
  }
};

std::optional<std::int64_t> ParseTimestamp(const DataType& type, Scanner& in) {
  const std::optional<std::int64_t> days = in.Date();
  const std::optional<std::int64_t> time = in.Skip(' ') || in.Skip('T') ? in.TimeOfDay(type) : 0;
  const std::optional<std::int64_t> offset = in.Offset();
  // A timestamp without a zone cannot keep an offset, so it accepts only an offset of zero.
  if (!days || !time || !offset || (type.kind == kTimestamp && *offset != 0)) return std::nullopt;
  const Int128 units = Int128{*days * kSecondsPerDay - *offset} * UnitsPerSecond(type) + *time;
  if (units < INT64_MIN || units > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(units);
}

// The unscaled value of a decimal. Nothing if it would overflow `precision` or lose a nonzero digit.
std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int shift = scale;
  if (const std::size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const auto exponent =
        ParseNumber<std::int16_t>(text.substr(e + (text.substr(e + 1).starts_with('+') ? 2 : 1)));
    if (!exponent) return std::nullopt;
    shift += *exponent;
    text = text.substr(0, e);
  }

  const std::size_t point = std::min(text.find('.'), text.size());
  if (text.size() == (point < text.size() ? 1 : 0) || text.size() > 1000) return std::nullopt;

  // How many of the digits stand left of the point once the number is scaled.
  int whole = static_cast<int>(point) + shift;
  const Int128 limit = PowerOfTen(precision - 1);
  Int128 unscaled = 0;
  const auto push = [&](char digit) {
    if (whole-- <= 0) return digit == '0';
    if (unscaled >= limit) return false;
    unscaled = unscaled * 10 + (digit - '0');
    return true;
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i != point && (!IsDigit(text[i]) || !push(text[i]))) return std::nullopt;
  }
  while (whole > 0) {
    if (!push('0')) return std::nullopt;
  }
  return negative ? -unscaled : unscaled;
}

std::optional<std::int64_t> ParseInteger(const DataType& type, std::string_view text) {
  const int bits = 8 << (static_cast<int>(type.kind) - static_cast<int>(kTinyInt));
  std::optional<Int128> value = ParseNumber<std::int64_t>(text);
  if (!value) value = ParseDecimal(text, 19, 0);
  const Int128 limit = Int128{1} << (bits - 1);
  if (!value || *value < -limit || *value >= limit) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<std::int64_t> ParseBoolean(std::string_view text) {
  for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
    if (EqualsIgnoreCase(text, word)) return 1;
  }
  for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
    if (EqualsIgnoreCase(text, word)) return 0;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> DayNumber(int year, int month, int day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::string FormatValue(const DataType& type, const Value& value, Spelling spelling) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* unscaled = std::get_if<Int128>(&value)) return FormatDecimal(*unscaled, type.scale);
  if (const auto* number = std::get_if<double>(&value)) {
    return type.kind == kFloat ? FormatFloating(static_cast<float>(*number), spelling)
                               : FormatFloating(*number, spelling);
  }
  const std::int64_t number = std::get<std::int64_t>(value);
  if (type.kind == kBoolean) return number != 0 ? "true" : "false";
  // DuckDB's infinite dates and times are the largest numbers.
  const std::int64_t infinity = type.kind == kDate ? INT32_MAX : INT64_MAX;
  if ((type.kind == kDate || type.is_timestamp()) && (number == infinity || number == -infinity)) {
    return number > 0 ? "infinity" : "-infinity";
  }
  if (type.is_timestamp()) return FormatTimestamp(type, number, spelling);
  if (type.is_integer() || spelling == Spelling::kLegacy) return std::to_string(number);
  return type.kind == kDate ? FormatDate(number) : FormatTimeOfDay(type, number, spelling);
}

std::optional<Value> ParseValue(const DataType& type, std::string_view text) {
  if (type.is_text() || type.is_bytes()) return std::string(text);
  if (type.is_integer()) return ParseInteger(type, text);
  if (type.kind == kBoolean) return ParseBoolean(text);
  if (type.kind == kDecimal) return ParseDecimal(text, type.precision, type.scale);
  if (type.is_floating()) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    if (type.kind == kDouble) return ParseNumber<double>(text);
    return ParseNumber<float>(text).transform([](float number) { return double{number}; });
  }
  if (type.is_nested()) return std::nullopt;
  Scanner in{text};
  std::optional<std::int64_t> value;
  if (type.kind == kDate) {
    value = in.Date();
  } else if (type.kind == kTime) {
    value = in.TimeOfDay(type);
  } else {
    value = ParseTimestamp(type, in);
  }
  return in.rest.empty() ? value : std::nullopt;
}

bool HasOffset(std::string_view timestamp) {
  const std::size_t time = timestamp.find(':');
  return time != std::string_view::npos && timestamp.find_first_of("+-ZzU", time) != std::string_view::npos;
}

Value DefaultOf(const Field& column) {
  if (!column.default_value) return {};
  const std::string& text = *column.default_value;
  std::optional<Value> value;
  if (column.type.is_bytes()) {
    value = DecodeHex(text);
  } else if (!column.type.is_nested()) {
    value = ParseValue(column.type, text);
  }
  if (!value) {
    Fail(ErrorCode::kInvalidArgument,
         "The default {} of column '{}' is not a value of its type, {}. Correct it.", Excerpt(text),
         column.name, column.type.ToString());
  }
  return std::move(*value);
}

}  // namespace lochan

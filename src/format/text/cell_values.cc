#include "format/text/cell_values.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

using Order = Conventions::DateOrder;

constexpr std::string_view kNoBreakSpace = "\u00A0";

bool Skip(std::string_view& text, std::initializer_list<std::string_view> choices) {
  const auto* const found =
      std::ranges::find_if(choices, [&](std::string_view choice) { return text.starts_with(choice); });
  if (found != choices.end()) text.remove_prefix(found->size());
  return found != choices.end();
}

std::string_view TakeWhile(std::string_view& text, bool (*belongs)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(taken.size());
  return taken;
}

void SkipCurrency(std::string_view& text) {
  Skip(text, {" ", kNoBreakSpace});
  Skip(text, {"$", "€", "£", "¥", "₹"});
  Skip(text, {" ", kNoBreakSpace});
}

int MonthNamed(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  const auto* const found = std::ranges::find_if(
      kMonths, [&](std::string_view month) { return word.size() >= 3 && month.starts_with(Lower(word)); });
  return found == kMonths.end() ? 0 : static_cast<int>(found - kMonths.begin()) + 1;
}

// Takes a date off the front of `text`. A year must have four digits, since two leave the century open.
std::optional<std::int64_t> TakeDate(std::string_view& text, Order order, bool order_is_given) {
  const auto number = [](std::string_view digits) {
    return digits.size() <= 4 ? ParseNumber<int>(digits).value_or(0) : 0;
  };
  std::array<std::string_view, 3> parts;
  bool dotted = false;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    dotted = dotted || (i == 1 && text.starts_with('.'));
    if (i > 0 && !Skip(text, {", ", ". ", "-", "/", ".", " "})) return std::nullopt;
    parts[i] = TakeWhile(text, !text.empty() && IsLetter(text[0]) ? IsLetter : IsDigit);
    if (i == 0 && parts[0].size() == 8 && IsDigit(parts[0][0])) {
      return DayNumber(number(parts[0].substr(0, 4)), number(parts[0].substr(4, 2)),
                       number(parts[0].substr(6)));
    }
  }

  const auto month = [&](std::string_view part) { return std::max(MonthNamed(part), number(part)); };
  if (parts[0].size() == 4 && IsDigit(parts[0][0]))
    return DayNumber(number(parts[0]), month(parts[1]), number(parts[2]));
  if (parts[2].size() != 4 || !IsDigit(parts[2][0])) return std::nullopt;
  // Dates with dots are written day first wherever they are used.
  const bool month_first =
      MonthNamed(parts[0]) > 0 ||
      (MonthNamed(parts[1]) == 0 && (!dotted || order_is_given) && order == Order::kMonthFirst);
  return DayNumber(number(parts[2]), month(parts[month_first ? 0 : 1]), number(parts[month_first ? 1 : 0]));
}

// Turns 1:05 PM into 13:05. Text without AM or PM is unchanged; an impossible hour gives text that never
// parses.
std::string On24HourClock(std::string_view time) {
  const std::string half = Lower(time.substr(time.size() - std::min<std::size_t>(2, time.size())));
  if (half != "am" && half != "pm") return std::string(time);
  time.remove_suffix(2);
  if (time.ends_with("\u202F")) time.remove_suffix(3);
  const int hour = ParseNumber<int>(TakeWhile(time, IsDigit)).value_or(0);
  return hour < 1 || hour > 12 ? "?" : Format("{}{}", hour % 12 + (half == "pm" ? 12 : 0), Trim(time));
}

std::optional<Value> ParseDateTime(const DataType& type, std::string_view text, Order order,
                                   bool order_is_given = false) {
  const std::optional<std::int64_t> day = TakeDate(text, order, order_is_given);
  if (!day || (!text.empty() && !Skip(text, {", ", " ", "T"}))) return std::nullopt;
  const std::string iso =
      FormatValue({TypeKind::kDate}, *day) + (text.empty() ? "" : " " + On24HourClock(text));
  if (type.kind != TypeKind::kDate) return ParseValue(type, iso);
  // Spreadsheets write a date as its midnight.
  return ParseValue({TypeKind::kTimestamp, 3}, iso) == Value(*day * 86'400'000) ? std::optional<Value>(*day)
                                                                                : std::nullopt;
}

std::optional<Value> DecodeBase64(std::string_view text) {
  arrow::Result<std::string> bytes = arrow::util::base64_decode(text);
  if (!bytes.ok()) return std::nullopt;
  return bytes.MoveValueUnsafe();
}

// The value that two readings of a cell give. Nothing if both fail, or if they disagree.
template <typename T>
std::optional<T> OneMeaning(std::optional<T> a, std::optional<T> b) {
  if (a && b && a != b) return std::nullopt;
  return a ? std::move(a) : std::move(b);
}

bool IsNumber(const DataType& type) {
  return type.is_integer() || type.is_floating() || type.kind == TypeKind::kDecimal;
}

}  // namespace

Conventions Conventions::From(const Options& options) {
  const std::string order = options.Text(option::kDateOrder);
  Conventions conventions{.decimal_mark = options.Text(option::kDecimalSeparator)[0]};
  if (!order.empty()) {
    conventions.date_order = order == "dmy" ? Order::kDayFirst : Order::kMonthFirst;
    conventions.order_is_given = true;
  }
  return conventions;
}

std::optional<std::string> PlainNumber(std::string_view text, char decimal_mark) {
  // Accountants put a negative amount in brackets.
  bool negative = text.starts_with('(') && text.ends_with(')');
  if (negative) text = text.substr(1, text.size() - 2);
  negative = negative || Skip(text, {"-", "\u2212"});
  SkipCurrency(text);
  if (!negative && !Skip(text, {"+"})) negative = Skip(text, {"-"});

  // The whole part, whose groups of three digits may be separated.
  std::string digits(TakeWhile(text, IsDigit));
  const bool may_group = !digits.empty() && digits.size() <= 3 && digits[0] != '0';
  for (std::string_view rest = text;
       may_group && Skip(rest, {decimal_mark == '.' ? "," : ".", " ", "'", "’", kNoBreakSpace, "\u202F"});) {
    const std::string_view group = TakeWhile(rest, IsDigit);
    if (group.size() != 3) break;
    digits += group;
    text = rest;
  }

  // The fraction and the exponent.
  if (Skip(text, {{&decimal_mark, 1}})) digits.append(".").append(TakeWhile(text, IsDigit));
  if (digits.empty() || digits == ".") return std::nullopt;
  if (Skip(text, {"e", "E"})) {
    digits += text.starts_with('-') ? "e-" : "e";
    Skip(text, {"+", "-"});
    digits += TakeWhile(text, IsDigit);
    if (!IsDigit(digits.back())) return std::nullopt;
  }
  SkipCurrency(text);
  if (!text.empty()) return std::nullopt;
  return negative ? "-" + digits : digits;
}

std::optional<Value> ParseCell(const DataType& type, std::string_view text, Conventions conventions) {
  if (type.is_text()) return std::string(text);
  text = Trim(text);
  if (type.is_bytes()) return DecodeBase64(text);
  const char mark = conventions.decimal_mark;
  // Try the plain spelling first, unless a point in a number would be a thousands separator.
  if (!IsNumber(type) || mark != ',' || !text.contains('.')) {
    if (std::optional<Value> plain = ParseValue(type, text)) return plain;
  }
  if (IsNumber(type)) {
    const auto plain =
        mark != 0 ? PlainNumber(text, mark) : OneMeaning(PlainNumber(text, '.'), PlainNumber(text, ','));
    return plain ? ParseValue(type, *plain) : std::nullopt;
  }
  if (type.kind == TypeKind::kTime) return ParseValue(type, On24HourClock(text));
  if (type.kind != TypeKind::kDate && !type.is_timestamp()) return std::nullopt;
  if (conventions.date_order != Order::kUnknown)
    return ParseDateTime(type, text, conventions.date_order, conventions.order_is_given);
  return OneMeaning(ParseDateTime(type, text, Order::kDayFirst),
                    ParseDateTime(type, text, Order::kMonthFirst));
}

std::string ExplainCell(const DataType& type, std::string_view text, Conventions conventions) {
  const auto reads = [&](char mark, Order order) { return ParseCell(type, text, {mark, order}).has_value(); };
  if (IsNumber(type) && text.find_first_of(".,") != std::string_view::npos &&
      (reads('.', {}) || reads(',', {}))) {
    if (conventions.decimal_mark == 0 && text.contains(',')) {
      return Format("{} depends on the decimal separator; set '{}' to '.' or ','", Excerpt(text),
                    option::kDecimalSeparator.key);
    }
  } else if (reads(0, Order::kDayFirst) || reads(0, Order::kMonthFirst)) {
    return Format("{} {}; set '{}' to 'dmy' or 'mdy'", Excerpt(text),
                  conventions.date_order == Order::kUnknown ? "could have the day or the month first"
                                                            : "has day and month in the other order",
                  option::kDateOrder.key);
  }

  std::string_view hint;
  if (type.kind == TypeKind::kDate || type.is_timestamp())
    hint = ", such as 2026-05-01 with a year of four digits";
  if (type.kind == TypeKind::kTimestamp && HasOffset(text))
    hint = ", which has no time zone; TIMESTAMP_LTZ has";
  if (type.is_timestamp() && type.precision < 9 && ParseCell({type.kind, 9}, text, conventions))
    hint = ", which has fewer digits of fraction";
  if (type.is_bytes()) hint = " in base64";
  DataType plain = type;
  plain.nullable = true;
  return Format("{} is not a value of type {}{}", Excerpt(text), plain.ToString(), hint);
}

bool IsNullWord(std::string_view text) {
  return text.size() <= 4 &&
         std::ranges::any_of(std::array{"NA", "N/A", "#N/A", "<NA>", "NULL", "None", "\\N", "NaT", "-"},
                             [&](const char* word) { return EqualsIgnoreCase(text, word); });
}

std::string LooseName(std::string_view name) {
  std::string loose = Lower(name);
  std::erase_if(loose,
                [](char c) { return static_cast<unsigned char>(c) < 0x80 && !IsLetter(c) && !IsDigit(c); });
  return loose.empty() ? std::string(Trim(name)) : loose;
}

}  // namespace lochan

#include "input/cell_spellings.h"

#include <algorithm>

#include "base/text.h"
#include "format/text/cell_values.h"

namespace lochan {
namespace {

// These three say whether the text survives being read as the type and cast back. They may wrongly say no,
// but never wrongly yes.
bool IsPlainInteger(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return text == "0" || (!digits.empty() && digits[0] != '0' && std::ranges::all_of(digits, IsDigit));
}

bool IsPlainDouble(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos || text.size() > 15 || text.starts_with("0.0000")) return false;
  const std::string_view fraction = text.substr(point + 1);
  return IsPlainInteger(text.substr(0, point)) && !fraction.empty() &&
         std::ranges::all_of(fraction, IsDigit) && (fraction == "0" || fraction.back() != '0');
}

bool IsPlainDate(std::string_view text) {
  return text.size() == 10 && text[4] == '-' && text[7] == '-' && IsDigit(text[9]);
}

}  // namespace

void CellSpellings::Add(const JsonNode& cell, bool is_text, bool is_json) {
  const std::string_view text = cell.text;
  if (!not_integer_ && !IsPlainInteger(text)) not_integer_ = text;
  if (!not_double_ && !IsPlainDouble(text)) not_double_ = text;
  if (!not_date_ && !IsPlainDate(text)) not_date_ = text;
  if (!not_boolean_ && text != "true" && text != "false") not_boolean_ = text;
  if (has_other_than_numbers_ || IsNullWord(Trim(text))) return;
  const bool is_code = text.size() > 1 && text[0] == '0' && IsDigit(text[1]);
  const bool is_number = is_text && !is_code &&
                         (is_json ? cell.kind == JsonNode::Kind::kNumber
                                  : PlainNumber(Trim(text), '.') || PlainNumber(Trim(text), ','));
  if (is_number) {
    has_numbers_ = true;
  } else {
    has_other_than_numbers_ = true;
  }
  has_fractions_ = has_fractions_ || text.find_first_of(".,eE") != std::string_view::npos;
}

void CellSpellings::Add(const CellSpellings& more) {
  for (const auto cell : {&CellSpellings::not_integer_, &CellSpellings::not_double_,
                          &CellSpellings::not_date_, &CellSpellings::not_boolean_}) {
    if (!(this->*cell)) this->*cell = more.*cell;
  }
  has_numbers_ = has_numbers_ || more.has_numbers_;
  has_fractions_ = has_fractions_ || more.has_fractions_;
  has_other_than_numbers_ = has_other_than_numbers_ || more.has_other_than_numbers_;
}

TextFacts CellSpellings::FactsFor(const DataType& type) const {
  const bool has_only_numbers = has_numbers_ && !has_other_than_numbers_;
  if (type.is_text())
    return {.has_only_numbers = has_only_numbers, .has_fractions = has_only_numbers && has_fractions_};
  if (type.is_nested()) return {};
  if (type.is_integer()) return {not_integer_};
  if (type.kind == TypeKind::kDouble) return {not_double_};
  return {type.kind == TypeKind::kDate ? not_date_ : not_boolean_};
}

}  // namespace lochan

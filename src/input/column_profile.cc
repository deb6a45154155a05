#include "input/column_profile.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

using enum TypeKind;
using Kind = JsonNode::Kind;
using Order = Conventions::DateOrder;

constexpr int kDoubleDigits = 15;
// A guessed type is given up once its misfits exceed a tenth of its fitting cells by this many.
constexpr std::int64_t kSpareMisfits = 10;

bool IsNumber(const DataType& type) {
  return type.is_integer() || type.is_floating() || type.kind == kDecimal;
}

}  // namespace

// Without a target, each guessable type is a candidate. With a target, the candidate is wide enough that the
// cast into the table does the narrowing.
ColumnProfile::ColumnProfile(std::optional<DataType> target, bool exactly, Conventions given, bool is_json)
    : target_(std::move(target)), is_json_(is_json), guessing_(!target_ || target_->is_text()) {
  if (!target_) {
    for (const TypeKind kind : {kBoolean, kDouble, kDate, kTimestamp, kTimestampLtz, kTime})
      AddCandidate({kind, 6}, given);
  } else if (target_->is_text() && !exactly) {
    AddCandidate({kBigInt}, {'.'});
    AddCandidate({kDate}, {.date_order = Order::kDayFirst});
  } else if (target_->is_timestamp()) {
    // Without an offset, the cast takes a time to be in the session's zone.
    AddCandidate({kTimestamp, std::max(6, target_->precision)}, given);
    if (target_->kind == kTimestampLtz) AddCandidate({kTimestampLtz, 6}, given);
  } else if (!target_->is_text() && !target_->is_nested() && (!target_->is_bytes() || exactly)) {
    AddCandidate(IsNumber(*target_) ? DataType{kDouble} : DataType{target_->kind}, given);
  }
}

void ColumnProfile::AddCandidate(const DataType& type, Conventions given) {
  Candidate& candidate = candidates_.emplace_back(type);
  if (type.kind == kDouble && given.decimal_mark == 0) {
    candidate.variants = {{{'.'}}, {{','}}};
  } else if ((type.kind == kDate || type.is_timestamp()) && given.date_order == Order::kUnknown) {
    candidate.variants = {{{0, Order::kDayFirst}}, {{0, Order::kMonthFirst}}};
  } else {
    candidate.variants = {{given}};
  }
}

// A guess must not lose anything: 007 and +49 are codes, and a JSON string is not a number.
bool ColumnProfile::IsPlausible(const Candidate& candidate, const JsonNode& cell,
                                std::string_view text) const {
  if (cell.is_nested()) return false;
  if (candidate.type.kind == kTimestamp && HasOffset(text) && (!target_ || target_->kind == kTimestampLtz))
    return false;
  if (!guessing_) return true;
  if (target_) {
    const std::optional<Value> value = ParseValue(candidate.type, cell.text);
    return value && FormatValue(candidate.type, *value) == cell.text;
  }
  switch (candidate.type.kind) {
    case kBoolean:
      return is_json_ ? cell.kind == Kind::kBoolean
                      : EqualsIgnoreCase(text, "true") || EqualsIgnoreCase(text, "false");
    case kDouble:
      return is_json_ ? cell.kind == Kind::kNumber
                      : text[0] != '+' && text[0] != '(' &&
                            !(text.size() > 1 && text[0] == '0' && IsDigit(text[1]));
    case kDate:
      return text.size() >= 8 && !text.contains(':') && !std::ranges::all_of(text, IsDigit);
    default:
      return !std::ranges::all_of(text, IsDigit);
  }
}

// Parses a cell under one variant; nothing if it does not fit. For a number, returns its plain spelling, and
// notes its digits in `variant`.
std::optional<Value> ColumnProfile::Read(const Candidate& candidate, Variant& variant, const JsonNode& cell,
                                         std::int64_t line) const {
  const std::string_view text = Trim(cell.text);
  if (candidate.type.kind != kDouble) return ParseCell(candidate.type, text, variant.conventions);
  std::optional<std::string> plain =
      PlainNumber(text, cell.kind == Kind::kNumber ? '.' : variant.conventions.decimal_mark);
  if (!plain && !IsDigit(text.back()) && ParseNumber<double>(text)) plain = text;  // NaN and infinity.
  if (!plain) return std::nullopt;

  const std::string_view digits = std::string_view(*plain).substr(plain->starts_with('-') ? 1 : 0);
  const std::size_t point = std::min(digits.find('.'), digits.size());
  const bool has_exponent = !std::ranges::all_of(digits, [](char c) { return IsDigit(c) || c == '.'; });
  variant.has_exponent = variant.has_exponent || has_exponent;
  variant.has_fraction = variant.has_fraction || point < digits.size();
  if (!has_exponent) {
    variant.whole_digits = std::max(variant.whole_digits, static_cast<int>(point));
    variant.scale = std::max(variant.scale, static_cast<int>(digits.size() - point) - 1);
  }
  variant.beyond_int64 = variant.beyond_int64 || (point > 18 && !ParseNumber<std::int64_t>(*plain));
  variant.has_formatting =
      variant.has_formatting || (plain->size() != text.size() && !has_exponent && !text.contains(','));
  if (target_ && !variant.beyond_target && target_->kind != kDecimal && !ParseValue(*target_, *plain)) {
    variant.beyond_target = ExampleCell{std::string(text), line};
  }
  return std::move(*plain);
}

void ColumnProfile::Add(const JsonNode& cell, std::int64_t line) {
  if (cell.kind == Kind::kNull) return;
  spellings_.Add(cell, target_ && target_->is_text(), is_json_);
  unknown_nesting_ = unknown_nesting_ || (cell.is_nested() && !target_);
  const std::string_view text = Trim(cell.text);
  const bool is_null = !cell.is_nested() && (text.empty() || (!is_json_ && IsNullWord(text)));
  null_words_ += is_null && !text.empty() ? 1 : 0;
  // Text must keep its null words and blanks.
  if (is_null && !(target_ && target_->is_text())) return;
  ++values_;
  for (Candidate& candidate : candidates_) {
    std::optional<Value> other;
    // Fast path: digits alone mean the same under every convention, so they need no parsing.
    if (candidate.type.kind == kDouble && !target_ && !is_json_ && text.size() <= 18 &&
        !text.starts_with('0') && std::ranges::all_of(text, IsDigit)) {
      for (Variant& variant : candidate.variants) {
        variant.whole_digits = std::max(variant.whole_digits, static_cast<int>(text.size()));
        ++variant.fitted;
      }
      continue;
    }
    for (Variant& variant : candidate.variants) {
      if (variant.misfit && (target_ || variant.misfits > kSpareMisfits + variant.fitted / 10)) continue;
      std::optional<Value> value =
          IsPlausible(candidate, cell, text) ? Read(candidate, variant, cell, line) : std::nullopt;
      const auto example = [&] {
        return ExampleCell{cell.is_nested() ? cell.ToJson() : std::string(text), line};
      };
      if (!value && !variant.misfit) variant.misfit = example();
      if (value && other && value != other && !candidate.ambiguous) candidate.ambiguous = example();
      variant.misfits += value ? 0 : 1;
      variant.fitted += value ? 1 : 0;
      other = std::move(value);
    }
  }
}

void ColumnProfile::AddEvidence(Conventions& known) const {
  for (const Candidate& candidate : candidates_) {
    if (candidate.variants.size() != 2 ||
        candidate.variants[0].misfit.has_value() == candidate.variants[1].misfit.has_value())
      continue;
    const Variant& only = candidate.variants[candidate.variants[0].misfit ? 1 : 0];
    if (known.decimal_mark == 0 && only.has_fraction) known.decimal_mark = only.conventions.decimal_mark;
    if (known.date_order == Order::kUnknown) known.date_order = only.conventions.date_order;
  }
}

std::optional<DataType> ColumnProfile::NumberType(const Variant& variant) const {
  const int digits = variant.whole_digits + variant.scale;
  const DataType decimal{kDecimal, 38, variant.scale};
  if (target_ && target_->kind == kDecimal)
    return digits <= 38 && !variant.has_exponent ? decimal : DataType{kDouble};
  if (target_ && !variant.beyond_target) return DataType{target_->kind};
  // Without a fraction, 555 123 456 and 192.168.100.200 are more likely not numbers.
  if (!target_ && variant.has_formatting && !variant.has_fraction) return std::nullopt;
  if (!variant.has_fraction && !variant.has_exponent)
    return variant.beyond_int64 ? std::nullopt : std::optional(DataType{kBigInt});
  // A double is printed with up to 17 digits, so a long fraction proves nothing. Only many digits before the
  // point show that the column needs a decimal.
  const bool exceeds_double = variant.whole_digits + std::min(variant.scale, 2) > kDoubleDigits;
  return exceeds_double && digits <= 38 && !variant.has_exponent ? decimal : DataType{kDouble};
}

// The candidate that at least three in four cells fit, if its first misfit cannot be parsed as that type at
// all. A misfit that can, such as the code 007 among numbers, makes the column text on purpose.
const ColumnProfile::Candidate* ColumnProfile::FindNearMiss(const Variant*& variant) const {
  for (const Candidate& candidate : candidates_) {
    variant = &*std::ranges::max_element(candidate.variants, {}, &Variant::fitted);
    if (variant->misfit && 4 * variant->fitted >= 3 * values_ &&
        !ParseCell(candidate.type, variant->misfit->text, variant->conventions))
      return &candidate;
  }
  return nullptr;
}

ColumnReading ColumnProfile::Decide(Conventions known, std::string_view name) const {
  const auto problem = [&](const ExampleCell& cell, const std::string& why) {
    return Format("line {}, column '{}': {}", cell.line, name, why);
  };
  if (target_ && target_->is_nested() && is_json_) return {*target_, known};
  if (values_ == 0 && guessing_) return {};
  for (const Candidate& candidate : candidates_) {
    std::vector<const Variant*> fitting;
    for (const Variant& variant : candidate.variants) {
      if (!variant.misfit) fitting.push_back(&variant);
    }
    if (fitting.size() == 2 && candidate.ambiguous) {
      const bool number = candidate.type.kind == kDouble;
      if (number ? known.decimal_mark == 0 : known.date_order == Order::kUnknown) {
        return {.problem = problem(
                    *candidate.ambiguous,
                    Format("{} could be read in two ways; SET '{}' = {}", Excerpt(candidate.ambiguous->text),
                           (number ? option::kDecimalSeparator : option::kDateOrder).key,
                           number ? "'.' or ','" : "'dmy' or 'mdy'"))};
      }
      if (number ? known.decimal_mark == ',' : known.date_order == Order::kMonthFirst)
        fitting.erase(fitting.begin());
    }
    if (fitting.empty()) continue;
    const Variant& chosen = *fitting[0];
    const std::optional<DataType> type = candidate.type.kind == kDouble ? NumberType(chosen) : candidate.type;
    const std::optional<ExampleCell>& beyond = chosen.beyond_target;
    if (!type && !beyond) continue;
    return {type.value_or(DataType()), chosen.conventions,
            beyond ? problem(*beyond, ExplainCell(*target_, beyond->text, chosen.conventions)) : ""};
  }

  // No candidate fits every cell, so the column is text. Name the cell at fault, if there is one.
  const Variant* near = nullptr;
  if (const Candidate* missed = target_ ? nullptr : FindNearMiss(near))
    return {.problem =
                problem(*near->misfit, ExplainCell(missed->type, near->misfit->text, near->conventions))};
  if (guessing_ || candidates_.empty()) return {};
  // The variant that fitted the most cells stopped at the cell that is really at fault.
  const Variant& best = *std::ranges::max_element(candidates_.back().variants, {}, &Variant::fitted);
  return {.problem = problem(*best.misfit, ExplainCell(*target_, best.misfit->text, best.conventions))};
}

}  // namespace lochan

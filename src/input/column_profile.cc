#include "input/column_profile.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "input/plain_cells.h"
#include "options/option_list.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

using enum TypeKind;
using Kind = JsonNode::Kind;
using Order = Conventions::DateOrder;

constexpr int kDoubleDigits = 15;
constexpr std::size_t kPrintedDigits = 17;  // The most that are needed to print a double.
// A guessed type is given up once its misfits exceed a tenth of its fitting cells by this many.
constexpr std::int64_t kSpareMisfits = 10;

bool IsNumber(const DataType& type) {
  return type.is_integer() || type.is_floating() || type.kind == kDecimal;
}

int SafeDigitsOf(const std::optional<DataType>& target) {
  if (target && target->kind == kTinyInt) return 2;
  if (target && target->kind == kSmallInt) return 4;
  if (target && target->kind == kInt) return 9;
  return !target || target->is_text() || IsNumber(*target) ? PlainDecimal::kMostDigits : 0;
}

}  // namespace

// Without a target, each guessable type is a candidate. With a target, the candidate is wide enough that the
// cast into the table does the narrowing.
ColumnProfile::ColumnProfile(std::optional<DataType> target, bool exactly, Conventions given, bool is_json)
    : target_(std::move(target)),
      is_json_(is_json),
      guessing_(!target_ || target_->is_text()),
      safe_digits_(SafeDigitsOf(target_)) {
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
  // Zeros at either end may be only padding.
  variant.beyond_double = variant.beyond_double || (!has_exponent && digits.size() > kPrintedDigits + 1 &&
                                                    digits[0] != '0' && digits.back() != '0');
  variant.beyond_int64 = variant.beyond_int64 || (point > 18 && !ParseNumber<std::int64_t>(*plain));
  variant.has_formatting =
      variant.has_formatting || (plain->size() != text.size() && !has_exponent && !text.contains(','));
  if (target_ && !variant.beyond_target && target_->kind != kDecimal && !ParseValue(*target_, *plain)) {
    variant.beyond_target = ExampleCell{std::string(text), line};
  }
  return std::move(*plain);
}

bool ColumnProfile::IsGivenUp(const Variant& variant) const {
  return variant.misfit && (target_ || variant.misfits > kSpareMisfits + variant.fitted / 10);
}

bool ColumnProfile::IsSettledAsText() const {
  const auto is_given_up = [this](const Candidate& candidate) {
    return std::ranges::all_of(candidate.variants,
                               [this](const Variant& variant) { return IsGivenUp(variant); });
  };
  return guessing_ && spellings_.is_settled_for_text() && std::ranges::all_of(candidates_, is_given_up);
}

// A code for all that Examine() and CellSpellings can tell of a plainly spelled cell. 0 for any other cell,
// and where the value itself matters to the target.
[[gnu::always_inline]] inline std::uint32_t ColumnProfile::ShapeOf(const Cell& cell,
                                                                   const PlainCell& plain) const {
  const std::string_view text = cell.text();
  const auto code = [&](std::uint32_t form, std::uint32_t details) {
    return (details * 4 + form) * 4 + static_cast<std::uint32_t>(cell.kind());
  };
  if (plain.is_day) return code(0, 0);
  if (plain.is_number) {
    const PlainDecimal& number = plain.number;
    if (number.whole > safe_digits_ || (number.scale > 0 && target_ && target_->is_integer())) return 0;
    const char* const digits = text.data() + (number.is_negative ? 1 : 0);
    // `&` in place of `&&` spares a branch that could not be predicted.
    const std::uint32_t ends_in_zero = (number.scale > 0 ? 1 : 0) & (text.back() == '0' ? 1 : 0);
    const bool is_tiny = number.scale >= 4 && std::string_view(digits, 6) == "0.0000";
    const std::uint32_t flags =
        (number.is_negative ? 1 : 0) | (digits[0] == '0' ? 2 : 0) | ends_in_zero * 4 | (is_tiny ? 8 : 0);
    return code(1, (number.whole * 19 + number.scale) * 16 + flags);
  }
  if (const auto time = PlainTimestamp::Parse(text); time && (!target_ || target_->is_timestamp()))
    return code(2, time->is_utc ? 1 : 0);
  return text == "true" || text == "false" ? code(3, 0) : 0;
}

// The slot that has the shape, or else a free one for it. Null if there is neither.
[[gnu::always_inline]] inline ColumnProfile::Shape* ColumnProfile::SlotOf(std::uint32_t code) {
  constexpr std::uint32_t kSlots = 256;
  constexpr std::uint32_t kMostProbes = 8;
  if (shapes_.empty()) shapes_.resize(kSlots);
  for (std::uint32_t probe = 0; probe < kMostProbes; ++probe) {
    Shape& slot = shapes_[((code * 2654435761U >> 24) + probe) % kSlots];
    if (slot.code == code || slot.code == 0) return &slot;
  }
  return nullptr;
}

void ColumnProfile::CountShapes() {
  for (Shape* shape : uncounted_) {
    const std::int64_t count = std::exchange(shape->count, 0);
    values_ += count;
    std::uint16_t bit = 1;
    for (Candidate& candidate : candidates_) {
      for (Variant& variant : candidate.variants) {
        const bool counts = !IsGivenUp(variant);
        if (counts && (shape->outcome.fits & bit) != 0) variant.fitted += count;
        if (counts && (shape->outcome.misfits & bit) != 0) variant.misfits += count;
        bit <<= 1;
      }
    }
  }
  uncounted_.clear();
}

void ColumnProfile::Add(const CellBlock& block, std::size_t position) {
  const std::span<const Cell> cells = block.column(position);
  if (IsSettledAsText()) {
    for (const Cell& cell : cells) {
      values_ += cell.is_null() ? 0 : 1;
      if (cell.is_nested() && !target_) unknown_nesting_ = true;
    }
    return;
  }
  const std::span<const PlainCell> plain = block.plain(position);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const Cell& cell = cells[row];
    if (cell.is_null()) continue;
    const std::uint32_t code = cell.is_nested() ? 0 : ShapeOf(cell, plain[row]);
    Shape* shape = code != 0 ? SlotOf(code) : nullptr;
    if (shape != nullptr && shape->code == code) {
      if (shape->count++ == 0) uncounted_.push_back(shape);
      continue;
    }
    CountShapes();
    const Outcome outcome =
        cell.AsNode([&](const JsonNode& node) { return Examine(node, block.lines()[row]); });
    if (shape != nullptr) *shape = {code, 0, outcome};
  }
  CountShapes();
}

void ColumnProfile::Add(const ColumnProfile& later, std::int64_t line_shift) {
  const auto keep_first = [&](std::optional<ExampleCell>& own, const std::optional<ExampleCell>& other) {
    if (!own && other) own = ExampleCell{other->text, other->line + line_shift};
  };
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    keep_first(candidates_[i].ambiguous, later.candidates_[i].ambiguous);
    for (std::size_t j = 0; j < candidates_[i].variants.size(); ++j) {
      Variant& own = candidates_[i].variants[j];
      const Variant& other = later.candidates_[i].variants[j];
      if (IsGivenUp(own)) continue;
      keep_first(own.misfit, other.misfit);
      keep_first(own.beyond_target, other.beyond_target);
      for (const auto count : {&Variant::fitted, &Variant::misfits}) own.*count += other.*count;
      for (const auto most : {&Variant::whole_digits, &Variant::scale})
        own.*most = std::max(own.*most, other.*most);
      for (const auto flag : {&Variant::has_fraction, &Variant::has_exponent, &Variant::beyond_int64,
                              &Variant::beyond_double, &Variant::has_formatting})
        own.*flag = own.*flag || other.*flag;
    }
  }
  values_ += later.values_;
  null_words_ += later.null_words_;
  unknown_nesting_ = unknown_nesting_ || later.unknown_nesting_;
  spellings_.Add(later.spellings_);
}

ColumnProfile::Outcome ColumnProfile::Examine(const JsonNode& cell, std::int64_t line) {
  spellings_.Add(cell, target_ && target_->is_text(), is_json_);
  unknown_nesting_ = unknown_nesting_ || (cell.is_nested() && !target_);
  const std::string_view text = Trim(cell.text);
  const bool is_null = !cell.is_nested() && (text.empty() || (!is_json_ && IsNullWord(text)));
  null_words_ += is_null && !text.empty() ? 1 : 0;
  // Text must keep its null words and blanks.
  if (is_null && !(target_ && target_->is_text())) return {};
  ++values_;
  Outcome outcome;
  int position = -1;
  for (Candidate& candidate : candidates_) {
    std::optional<Value> other;
    for (Variant& variant : candidate.variants) {
      ++position;
      if (IsGivenUp(variant)) continue;
      std::optional<Value> value =
          IsPlausible(candidate, cell, text) ? Read(candidate, variant, cell, line) : std::nullopt;
      const auto example = [&] {
        return ExampleCell{cell.is_nested() ? cell.ToJson() : std::string(text), line};
      };
      if (!value && !variant.misfit) variant.misfit = example();
      if (value && other && value != other && !candidate.ambiguous) candidate.ambiguous = example();
      variant.misfits += value ? 0 : 1;
      variant.fitted += value ? 1 : 0;
      (value ? outcome.fits : outcome.misfits) |= 1U << position;
      other = std::move(value);
    }
  }
  return outcome;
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
  // A double is printed with up to 17 digits, so a fraction of that length proves nothing. Only a longer one,
  // or many digits before the point, show that the column needs a decimal.
  const bool exceeds_double =
      variant.beyond_double || variant.whole_digits + std::min(variant.scale, 2) > kDoubleDigits;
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

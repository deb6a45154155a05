#include "table/paimon/read/aggregate.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "table/paimon/metadata/layout.h"
#include "table/paimon/read/collector.h"
#include "table/scan/deleted_rows.h"

namespace lochan::paimon {
namespace {

using enum Aggregate::Function;

arrow::Decimal256 Widen(Int128 value) {
  return arrow::Decimal256(
      arrow::Decimal128(static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)));
}

// As in Java, a result is rounded half up, and is null if it does not fit; but a sum of up to 18 digits is
// not checked until it is complete.
Value CombineDecimals(Int128 a, Int128 b, bool product, bool inverse, const DataType& type) {
  arrow::Decimal256 result;
  if (!product) {
    result = Widen(a) + Widen(inverse ? -b : b);
  } else if (!inverse) {
    result = (Widen(a) * Widen(b)).ReduceScaleBy(type.scale);
  } else {
    const arrow::Decimal256 dividend = Widen(a).IncreaseScaleBy(type.scale);
    const auto [quotient, remainder] = Unwrap(dividend.Divide(Widen(b)));
    const bool up = arrow::Decimal256::Abs(remainder) * Widen(2) >= arrow::Decimal256::Abs(Widen(b));
    const int sign = (a < 0) == (b < 0) ? 1 : -1;
    result = quotient + Widen(up ? sign : 0);
  }
  if (!result.FitsInPrecision(!product && type.precision <= 18 ? 38 : type.precision)) return {};
  Int128 unscaled = 0;
  std::memcpy(&unscaled, result.native_endian_bytes(), sizeof(unscaled));
  return unscaled;
}

template <typename Number>
Number Calculate(Number a, Number b, bool product, bool inverse) {
  if (product) return inverse ? a / b : a * b;
  return inverse ? a - b : a + b;
}

bool CanAggregate(std::string_view name, Aggregate::Function function, const DataType& type) {
  if (name.starts_with("bool_")) return type.kind == TypeKind::kBoolean;
  if (function == kList) return type.is_text();
  if (function == kBitmap) return type.kind == TypeKind::kVarBinary;
  if (function >= kCollect) {
    const bool of_map = function == kMergeMap || function == kMergeMapByTime;
    return type.kind == (of_map ? TypeKind::kMap : TypeKind::kArray) &&
           (function == kCollect || function == kMergeMap ||
            type.children.back().type.kind == TypeKind::kRow);
  }
  if (function >= kSum) return type.is_integer() || type.is_floating() || type.kind == TypeKind::kDecimal;
  return function < kMin || !type.is_nested();
}

std::vector<std::string_view> Tokens(std::string_view text, std::string_view delimiter) {
  std::vector<std::string_view> tokens;
  for (const auto token : std::views::split(text, delimiter.empty() ? " " : delimiter))
    tokens.emplace_back(token);
  return tokens;
}

std::string JoinDistinct(const std::string& first, std::string_view second, const std::string& delimiter) {
  auto seen = std::ranges::to<std::set>(Tokens(first, delimiter));
  std::string joined = first;
  for (const std::string_view token : Tokens(second, delimiter)) {
    if (!Trim(token).empty() && seen.insert(token).second) joined.append(delimiter).append(token);
  }
  return joined;
}

void ChooseInnerFields(const Options& own, Aggregate& aggregate) {
  const TableSchema inner{aggregate.column.type.children.back().type.children};
  const auto named = [&](const OptionInfo& option) {
    return ColumnsNamed(inner, own.Text(option), option.key);
  };
  if (aggregate.function == kMergeMapByTime) {
    aggregate.order_fields =
        own.Has(option::kTimeField) ? named(option::kTimeField) : std::vector{AllColumns(inner).back()};
  } else {
    aggregate.key_fields = named(option::kNestedKey);
    aggregate.order_fields = named(option::kNestedSequence);
  }
  const auto is_nested = [&](int field) { return inner.fields[field].type.is_nested(); };
  if ((aggregate.function == kNestedPartialUpdate && aggregate.key_fields.empty()) ||
      std::ranges::any_of(aggregate.order_fields, is_nested) ||
      (aggregate.function == kMergeMapByTime && !inner.fields[aggregate.order_fields.at(0)].type.is_text())) {
    Fail(ErrorCode::kInvalidArgument,
         "The function of column '{0}' lacks 'fields.{0}.nested-key', or has a field to order by that is "
         "nested, or for a map is not text. Correct its options.",
         aggregate.column.name);
  }
}

Value ZeroOf(const DataType& type) {
  if (type.is_floating()) return 0.0;
  return type.is_integer() ? Value(std::int64_t{0}) : Value(Int128{0});
}

}  // namespace

Aggregate Aggregate::Named(std::string_view name, const Field& column, const Options& options) {
  static const std::map<std::string_view, Function> kFunctions = {
      {"last_value", kLast},
      {"last_non_null_value", kLastNonNull},
      {"first_value", kFirst},
      {"first_non_null_value", kFirstNonNull},
      {"first_not_null_value", kFirstNonNull},
      {"min", kMin},
      {"bool_and", kMin},
      {"max", kMax},
      {"bool_or", kMax},
      {"sum", kSum},
      {"product", kProduct},
      {"listagg", kList},
      {"rbm32", kBitmap},
      {"collect", kCollect},
      {"merge_map", kMergeMap},
      {"merge_map_with_keytime", kMergeMapByTime},
      {"nested_update", kNestedUpdate},
      {"nested_partial_update", kNestedPartialUpdate}};
  const auto found = kFunctions.find(name);
  if (found == kFunctions.end()) {
    Fail(ErrorCode::kUnsupported, "lochan lacks the aggregate-function {} of column '{}'. It has: {}.",
         Excerpt(name), column.name, option::kAggregateNames);
  }
  const Function function = found->second;
  const DataType& type = column.type;
  if (!CanAggregate(name, function, type)) {
    Fail(ErrorCode::kInvalidArgument, "The aggregate-function {} cannot take column '{}', which is {}.", name,
         column.name, type.ToString());
  }
  const Options own = options.OfColumn(column.name);
  Aggregate aggregate{function,
                      column,
                      own.Flag(option::kIgnoreRetract),
                      own.Text(option::kListDelimiter),
                      own.Flag(option::kDistinct),
                      own.Number(option::kCountLimit)};
  if (function >= kMergeMapByTime) ChooseInnerFields(own, aggregate);
  return aggregate;
}

Accumulator::Accumulator(const Aggregate& aggregate, std::shared_ptr<arrow::Array> values)
    : aggregate_(aggregate),
      values_(std::move(values)),
      result_(Unwrap(arrow::MakeBuilder(aggregate.computes() ? values_->type() : arrow::uint32()))),
      collector_(aggregate.collects() ? std::make_unique<Collector>(aggregate, values_) : nullptr) {}

Accumulator::~Accumulator() = default;

Value Accumulator::Combine(const Value& a, const Value& b, bool inverse) const {
  if (IsNull(a) || IsNull(b)) return IsNull(a) ? b : a;
  const DataType& type = aggregate_.column.type;
  if (aggregate_.function == kList) {
    const auto& [first, second] = std::tie(std::get<std::string>(a), std::get<std::string>(b));
    if (Trim(second).empty() || Trim(first).empty()) return Trim(second).empty() ? a : b;
    return aggregate_.distinct ? JoinDistinct(first, second, aggregate_.delimiter)
                               : first + aggregate_.delimiter + second;
  }
  if (aggregate_.function == kBitmap) return UniteBitmaps(std::get<std::string>(a), std::get<std::string>(b));
  const bool product = aggregate_.function == kProduct;
  if (type.kind == TypeKind::kDouble)
    return Calculate(std::get<double>(a), std::get<double>(b), product, inverse);
  if (type.kind == TypeKind::kFloat) {
    return double{Calculate(static_cast<float>(std::get<double>(a)), static_cast<float>(std::get<double>(b)),
                            product, inverse)};
  }
  if (product && inverse && b == ZeroOf(type))
    Fail(ErrorCode::kCorrupt, "a row retracts 0 from the product in column '{}'", aggregate_.column.name);
  if (!type.is_integer())
    return CombineDecimals(std::get<Int128>(a), std::get<Int128>(b), product, inverse, type);
  // An integer wraps around, as in Java.
  const int unused = 64 - values_->type()->bit_width();
  const auto bits = static_cast<std::uint64_t>(
      Calculate<Int128>(std::get<std::int64_t>(a), std::get<std::int64_t>(b), product, inverse));
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

void Accumulator::Add(std::uint32_t row) {
  if (collector_) return collector_->Add(row);
  const Aggregate::Function function = aggregate_.function;
  if (aggregate_.computes()) {
    Value value = ValueAt(*values_, row);
    if (function == kList && !IsNull(value) && Trim(std::get<std::string>(value)).empty()) return;
    value_ = Combine(value_, value, false);
    return;
  }
  if (function != kLast && function != kFirst && values_->IsNull(row)) return;
  if (function == kFirst || function == kFirstNonNull) {
    if (!started_) row_ = row;
    started_ = true;
    return;
  }
  if (function >= kMin && row_ && values_->IsValid(*row_) &&
      (Compare(ValueAt(*values_, row), ValueAt(*values_, *row_)) < 0) != (function == kMin))
    return;
  row_ = row;
}

void Accumulator::AddOlder(std::uint32_t row) {
  if (collector_) return collector_->AddOlder(row);
  const std::optional<std::uint32_t> newer = row_;
  if (aggregate_.computes()) {
    value_ = Combine(ValueAt(*values_, row), value_, false);
  } else if (aggregate_.function >= kMin) {
    Add(row);
  } else if (aggregate_.function == kLastNonNull) {
    if (!newer || values_->IsNull(*newer)) row_ = row;
  } else if (aggregate_.function != kLast && started_) {
    row_ = row;
  }
}

void Accumulator::Retract(std::uint32_t row) {
  if (aggregate_.ignore_retract) return;
  switch (aggregate_.function) {
    case kLastNonNull:
    case kLast:
      if (aggregate_.function == kLast || values_->IsValid(row)) row_.reset();
      return;
    case kCollect:
    case kMergeMap:
    case kNestedUpdate:
      return collector_->Retract(row);
    case kSum:
    case kProduct:
      if (values_->IsNull(row) || (IsNull(value_) && aggregate_.function == kProduct)) return;
      value_ =
          Combine(IsNull(value_) ? ZeroOf(aggregate_.column.type) : value_, ValueAt(*values_, row), true);
      return;
    default:
      Fail(ErrorCode::kUnsupported,
           "a row retracts from column '{0}', whose function cannot. Set 'fields.{0}.ignore-retract' to "
           "'true'.",
           aggregate_.column.name);
  }
}

void Accumulator::Reset(std::optional<std::uint32_t> row) {
  if (collector_) return collector_->Reset(row);
  row_ = row;
  started_ = false;
  if (aggregate_.computes()) value_ = row ? ValueAt(*values_, *row) : Value();
}

void Accumulator::Emit() {
  if (collector_) return collector_->Emit();
  if (aggregate_.computes()) {
    const Field& column = aggregate_.column;
    if (const auto* sum = std::get_if<Int128>(&value_);
        sum != nullptr && !Widen(*sum).FitsInPrecision(column.type.precision)) {
      Fail(ErrorCode::kUnsupported,
           "a sum in column '{}' does not fit {}. Insert a row that lowers it, or roll back.", column.name,
           column.type.ToString());
    }
    AppendValue(*result_, value_);
  } else {
    Check(static_cast<arrow::UInt32Builder&>(*result_).AppendOrNull(row_));
  }
  Reset(std::nullopt);
}

std::shared_ptr<arrow::Array> Accumulator::Finish() {
  if (collector_) return collector_->Finish();
  std::shared_ptr<arrow::Array> result = Unwrap(result_->Finish());
  return aggregate_.computes() ? result : Unwrap(arrow::compute::Take(*values_, *result));
}

}  // namespace lochan::paimon

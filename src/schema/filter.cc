#include "schema/filter.h"

#include <algorithm>
#include <cmath>

namespace lochan {
namespace {

bool Less(const Value& a, const Value& b) { return Compare(a, b) < 0; }

// Whether some value from `min` to `max` may pass a comparison. A null bound is unknown.
bool RangeMayMatch(const Filter& test, const Value& min, const Value& max) {
  using enum Filter::Op;
  const std::vector<Value>& values = test.values;
  switch (test.op) {
    case kIn: {
      const auto first = std::ranges::lower_bound(values, min, Less);
      return first != values.end() && (IsNull(max) || !Less(max, *first));
    }
    case kNotIn:
      return IsNull(min) || Compare(min, max) != 0 || !std::ranges::binary_search(values, min, Less);
    case kLess:
      return IsNull(min) || Less(min, values[0]);
    case kLessEqual:
      return IsNull(min) || !Less(values[0], min);
    case kGreater:
      return IsNull(max) || Less(values[0], max);
    case kGreaterEqual:
      return IsNull(max) || !Less(max, values[0]);
    default:
      return true;
  }
}

}  // namespace

Filter Filter::Test(int column, Op op, std::vector<Value> values) {
  std::ranges::sort(values, Less);
  return {op, column, std::move(values)};
}

bool Filter::MayMatch(const std::function<Bounds(int)>& bounds) const {
  const auto may_match = [&](const Filter& operand) { return operand.MayMatch(bounds); };
  if (op == Op::kAnd) return std::ranges::all_of(operands, may_match);
  if (op == Op::kOr) return std::ranges::any_of(operands, may_match);
  const Bounds known = bounds(column);
  if (op == Op::kIsNull) return known.may_have_nulls;
  if (!known.may_have_values) return false;
  const Value nan = std::nan("");
  return RangeMayMatch(*this, known.min, known.max) || (known.may_have_nan && RangeMayMatch(*this, nan, nan));
}

std::optional<std::vector<Value>> Filter::Candidates(int of_column) const {
  if (column == of_column && op == Op::kIn) return values;
  if (column == of_column && op == Op::kIsNull) return std::vector<Value>(1);

  // OR needs a list from every operand, and joins the lists. AND takes the shortest list of any operand.
  std::optional<std::vector<Value>> result;
  for (const Filter& operand : operands) {
    std::optional<std::vector<Value>> found = operand.Candidates(of_column);
    if (op == Op::kOr && !found) return std::nullopt;
    if (op == Op::kOr && result) {
      result->insert(result->end(), found->begin(), found->end());
    } else if (found && (!result || found->size() < result->size())) {
      result = std::move(found);
    }
  }
  return result;
}

}  // namespace lochan

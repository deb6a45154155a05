#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>

#include "base/text.h"
#include "sql/duckdb/bridge.h"

namespace lochan {
namespace {

// Text that is no value of the type at all is left for DuckDB to refuse.
bool WouldRound(const duckdb::Value& text, const duckdb::LogicalType& type) {
  const bool is_date = type.id() == duckdb::LogicalTypeId::DATE;
  if (!is_date && !type.IsIntegral() && type.id() != duckdb::LogicalTypeId::DECIMAL) return false;
  const duckdb::LogicalType finer =
      is_date ? duckdb::LogicalType::TIMESTAMP : duckdb::LogicalType::DECIMAL(38, 18);
  const auto meant = text.DefaultTryCastAs(finer);
  auto taken = text.DefaultTryCastAs(type);
  if (taken) taken = taken->DefaultTryCastAs(finer);
  return meant && taken && *taken != *meant;
}

void CheckOperand(const duckdb::Expression& cast) {
  const duckdb::Expression* operand = OperandOfCast(cast);
  if (operand == nullptr || !IsImplicit(cast) ||
      operand->GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONSTANT)
    return;
  const duckdb::Value& text = operand->Cast<duckdb::BoundConstantExpression>().GetValue();
  if (text.IsNull() || text.type().id() != duckdb::LogicalTypeId::VARCHAR ||
      !WouldRound(text, cast.GetReturnType()))
    return;
  Fail(ErrorCode::kInvalidArgument,
       "The text {} would be rounded to compare it with a value of type {}. Cast it to what you mean, as "
       "with ::{}.",
       Excerpt(text.ToString()), cast.GetReturnType().ToString(),
       cast.GetReturnType().IsNumeric() ? "DOUBLE" : "TIMESTAMP or ::DATE");
}

void CheckComparisons(const duckdb::Expression& expression) {
  using enum duckdb::ExpressionType;
  const bool compares = duckdb::BoundComparisonExpression::IsComparison(expression) ||
                        std::ranges::contains(std::array{COMPARE_BETWEEN, COMPARE_IN, COMPARE_NOT_IN},
                                              expression.GetExpressionType());
  duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const duckdb::Expression& child) {
    if (compares) CheckOperand(child);
    CheckComparisons(child);
  });
}

}  // namespace

const duckdb::Expression* OperandOfCast(const duckdb::Expression& expression) {
  if (!duckdb::BoundCastExpression::IsCast(expression)) return nullptr;
  return &duckdb::BoundCastExpression::Child(expression.Cast<duckdb::BoundFunctionExpression>());
}

bool IsImplicit(const duckdb::Expression& cast) {
  return !cast.GetQueryLocation().IsValid() ||
         cast.GetQueryLocation() == OperandOfCast(cast)->GetQueryLocation();
}

void RefuseRoundedText(duckdb::LogicalOperator& plan) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan, [](duckdb::unique_ptr<duckdb::Expression>* expression) { CheckComparisons(**expression); });
  for (const auto& child : plan.children) RefuseRoundedText(*child);
}

}  // namespace lochan

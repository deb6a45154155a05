#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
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
  duckdb::Value meant = text;
  duckdb::Value taken = text;
  return meant.DefaultTryCastAs(finer) && taken.DefaultTryCastAs(type) && taken.DefaultTryCastAs(finer) &&
         taken != meant;
}

void CheckOperand(const duckdb::Expression& operand) {
  if (operand.GetExpressionClass() != duckdb::ExpressionClass::BOUND_CAST) return;
  const auto& cast = operand.Cast<duckdb::BoundCastExpression>();
  if (!IsImplicit(cast) || cast.child->GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONSTANT)
    return;
  const duckdb::Value& text = cast.child->Cast<duckdb::BoundConstantExpression>().value;
  if (text.IsNull() || text.type().id() != duckdb::LogicalTypeId::VARCHAR ||
      !WouldRound(text, cast.return_type))
    return;
  Fail(ErrorCode::kInvalidArgument,
       "The text {} would be rounded to compare it with a value of type {}. Cast it to what you mean, as "
       "with ::{}.",
       Excerpt(text.ToString()), cast.return_type.ToString(),
       cast.return_type.IsNumeric() ? "DOUBLE" : "TIMESTAMP or ::DATE");
}

void CheckComparisons(const duckdb::Expression& expression) {
  using enum duckdb::ExpressionType;
  const bool compares = expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_COMPARISON ||
                        std::ranges::contains(std::array{COMPARE_BETWEEN, COMPARE_IN, COMPARE_NOT_IN},
                                              expression.GetExpressionType());
  duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const duckdb::Expression& child) {
    if (compares) CheckOperand(child);
    CheckComparisons(child);
  });
}

}  // namespace

bool IsImplicit(const duckdb::BoundCastExpression& cast) {
  return !cast.GetQueryLocation().IsValid() || cast.GetQueryLocation() == cast.child->GetQueryLocation();
}

void RefuseRoundedText(duckdb::LogicalOperator& plan) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan, [](duckdb::unique_ptr<duckdb::Expression>* expression) { CheckComparisons(**expression); });
  for (const auto& child : plan.children) RefuseRoundedText(*child);
}

}  // namespace lochan

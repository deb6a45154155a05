#include <duckdb/common/types/value_map.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/table_filter_functions.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <numeric>

#include "schema/value_text.h"
#include "sql/duckdb/bridge.h"

namespace lochan {
namespace {

using duckdb::Expression;
using Class = duckdb::ExpressionClass;
using Type = duckdb::ExpressionType;
using Op = Filter::Op;

// Converts a constant that is compared with a column. Returns nothing unless it has the column's DuckDB type,
// and DuckDB and the table order such values alike.
std::optional<Value> FromConstant(const duckdb::Value& value, const duckdb::LogicalType& scanned_as,
                                  const DataType& type) {
  if (type.is_nested() || value.IsNull() || value.type() != scanned_as) return std::nullopt;
  if (type.is_text() || type.is_bytes()) return duckdb::StringValue::Get(value);
  if (type.is_floating()) return value.GetValue<double>();
  if (type.kind == TypeKind::kDate) return std::int64_t{value.GetValueUnsafe<std::int32_t>()};
  if (type.kind == TypeKind::kTimestamp) return value.GetValueUnsafe<std::int64_t>();
  if (type.kind == TypeKind::kTimestampLtz) {
    // DuckDB sees instants in microseconds, whatever the table stores.
    const auto micros = value.GetValueUnsafe<std::int64_t>();
    if (type.stored_digits() == 6) return micros;
    return type.stored_digits() == 3 && micros % 1000 == 0 ? std::optional<Value>(micros / 1000)
                                                           : std::nullopt;
  }
  return ParseValue(type, value.ToString());
}

duckdb::Value ToConstant(const Value& value, const DataType& type, const duckdb::LogicalType& target) {
  return (IsNull(value) ? duckdb::Value() : duckdb::Value(FormatValue(type, value, Spelling::kIso)))
      .DefaultCastAs(target);
}

std::optional<Op> ComparisonOf(Type type) {
  switch (type) {
    case Type::COMPARE_EQUAL:
    case Type::COMPARE_NOT_DISTINCT_FROM:
    case Type::COMPARE_IN:
      return Op::kIn;
    case Type::COMPARE_NOTEQUAL:
    case Type::COMPARE_NOT_IN:
      return Op::kNotIn;
    case Type::COMPARE_LESSTHAN:
      return Op::kLess;
    case Type::COMPARE_LESSTHANOREQUALTO:
      return Op::kLessEqual;
    case Type::COMPARE_GREATERTHAN:
      return Op::kGreater;
    case Type::COMPARE_GREATERTHANOREQUALTO:
      return Op::kGreaterEqual;
    case Type::OPERATOR_IS_NULL:
      return Op::kIsNull;
    case Type::OPERATOR_IS_NOT_NULL:
      return Op::kNotNull;
    default:
      return std::nullopt;
  }
}

// An INT column is cast to compare it with a BIGINT, such as a key from a CSV file.
const Expression* BeforeWidening(const Expression& expression) {
  const Expression* operand = OperandOfCast(expression);
  const auto size = [](const Expression& one) {
    return duckdb::GetTypeIdSize(one.GetReturnType().InternalType());
  };
  const bool widens = operand != nullptr && operand->GetReturnType().IsIntegral() &&
                      expression.GetReturnType().IsIntegral() && expression.GetReturnType().IsSigned() &&
                      size(*operand) < size(expression);
  return widens ? operand : &expression;
}

class Translator {
 public:
  Translator(const duckdb::LogicalGet& scan, const TableSchema& schema) : scan_(&scan), schema_(schema) {}
  // For a condition on one column.
  Translator(int column, const TableSchema& schema) : only_column_(column), schema_(schema) {}

  // False if some part had to be taken as always true.
  bool exact() const { return exact_; }

  int ColumnOf(const Expression& expression) const {
    if (scan_ == nullptr) return expression.GetExpressionClass() == Class::BOUND_REF ? only_column_ : -1;
    if (expression.GetExpressionClass() != Class::BOUND_COLUMN_REF) return -1;
    const auto& reference = expression.Cast<duckdb::BoundColumnRefExpression>();
    if (reference.Depth() != 0 || reference.Binding().table_index != scan_->table_index) return -1;
    const duckdb::idx_t column = scan_->GetColumnIds()[reference.Binding().column_index].GetPrimaryIndex();
    return column < schema_.fields.size() ? static_cast<int>(column) : -1;
  }

  Filter Translate(const Expression& expression) {
    const Type type = expression.GetExpressionType();
    switch (expression.GetExpressionClass()) {
      case Class::BOUND_CONJUNCTION: {
        Filter filter{type == Type::CONJUNCTION_AND ? Op::kAnd : Op::kOr};
        for (const auto& child : expression.Cast<duckdb::BoundConjunctionExpression>().GetChildren())
          filter.operands.push_back(Translate(*child));
        if (filter.op == Op::kAnd) std::erase_if(filter.operands, std::mem_fn(&Filter::is_always_true));
        return filter;
      }
      case Class::BOUND_FUNCTION:
        return TranslateCall(expression.Cast<duckdb::BoundFunctionExpression>());
      case Class::BOUND_OPERATOR: {
        const auto& children = expression.Cast<duckdb::BoundOperatorExpression>().GetChildren();
        std::vector<const Expression*> constants;
        for (std::size_t i = 1; i < children.size(); ++i) constants.push_back(children[i].get());
        return children.empty() ? Unknown() : Test(type, *children[0], constants);
      }
      default:
        return Unknown();
    }
  }

 private:
  Filter Unknown() {
    exact_ = false;
    return {};
  }

  Filter TranslateCall(const duckdb::BoundFunctionExpression& call) {
    const Type type = call.GetExpressionType();
    if (const auto wrapped = duckdb::ExpressionFilter::GetOptionalFilterChild(call))
      return Translate(*wrapped);
    if (duckdb::BoundComparisonExpression::IsComparison(call)) {
      const Expression& left = duckdb::BoundComparisonExpression::Left(call);
      const Expression& right = duckdb::BoundComparisonExpression::Right(call);
      if (right.GetExpressionClass() == Class::BOUND_CONSTANT) return Test(type, left, {&right});
      return Test(duckdb::FlipComparisonExpression(type), right, {&left});
    }
    if (call.Function().GetName() == duckdb::PrefixRangeScalarFun::NAME) return TranslateKeySet(call);
    if (type != Type::COMPARE_BETWEEN) return Unknown();
    using Between = duckdb::BoundBetweenExpression;
    return {
        .operands = {
            Test(Between::LowerComparisonType(call), Between::Input(call), {&Between::LowerBound(call)}),
            Test(Between::UpperComparisonType(call), Between::Input(call), {&Between::UpperBound(call)})}};
  }

  // A join gives many keys as a bitmap, which only tells whether a range has any. Its ends are found by
  // bisection.
  Filter TranslateKeySet(const duckdb::BoundFunctionExpression& call) {
    const auto& keys = call.BindInfo()->Cast<duckdb::PrefixRangeFunctionData>();
    const duckdb::LogicalType& type = keys.key_type;
    const bool is_counted =
        (type.IsIntegral() && type.IsSigned()) || type.id() == duckdb::LogicalTypeId::DATE;
    if (!keys.filter || !keys.filter->IsInitialized() || !keys.filters_null_values || !is_counted)
      return Unknown();
    const auto value = [&](std::int64_t number) { return duckdb::Value::Numeric(type, number); };
    const auto has_any = [&](std::int64_t from, std::int64_t to) {
      return keys.filter->LookupRange(value(from), value(to)) !=
             duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE;
    };
    // The key that is nearest to `near`.
    const auto end_of = [&](std::int64_t near, std::int64_t far) {
      while (near != far) {
        const std::int64_t middle = std::midpoint(near, far);
        if (has_any(std::min(near, middle), std::max(near, middle))) {
          far = middle;
        } else {
          near = near < far ? middle + 1 : middle - 1;
        }
      }
      return duckdb::BoundConstantExpression(value(near));
    };
    const std::int64_t most = INT64_MAX >> (64 - 8 * duckdb::GetTypeIdSize(type.InternalType()));
    const duckdb::BoundConstantExpression lowest = end_of(-most - 1, most);
    const duckdb::BoundConstantExpression highest = end_of(most, -most - 1);
    const Expression& subject = *call.GetChildren()[0];
    return {.operands = {Test(Type::COMPARE_GREATERTHANOREQUALTO, subject, {&lowest}),
                         Test(Type::COMPARE_LESSTHANOREQUALTO, subject, {&highest})}};
  }

  Filter Test(Type type, const Expression& given, const std::vector<const Expression*>& constants) {
    const std::optional<Op> op = ComparisonOf(type);
    const Expression& subject = *BeforeWidening(given);
    const int column = ColumnOf(subject);
    if (!op || column < 0) return Unknown();
    std::vector<Value> values;
    for (const Expression* constant : constants) {
      if (constant->GetExpressionClass() != Class::BOUND_CONSTANT) return Unknown();
      duckdb::Value compared = constant->Cast<duckdb::BoundConstantExpression>().GetValue();
      if (&subject != &given)
        compared = compared.DefaultTryCastAs(subject.GetReturnType()).value_or(duckdb::Value());
      std::optional<Value> value =
          FromConstant(compared, subject.GetReturnType(), schema_.fields[column].type);
      if (!value) return Unknown();
      values.push_back(std::move(*value));
    }
    return Filter::Test(column, *op, std::move(values));
  }

  const duckdb::LogicalGet* scan_ = nullptr;
  int only_column_ = -1;
  const TableSchema& schema_;
  bool exact_ = true;
};

// A condition on partition keys alone, such as year(dt) = 2026, which DuckDB evaluates for each partition.
class KeyCondition {
 public:
  static std::optional<KeyCondition> From(duckdb::ClientContext& context, const Expression& condition,
                                          const Translator& columns, const TableSchema& schema) {
    KeyCondition result(context, condition, schema);
    const std::vector<int> keys = schema.PartitionColumns();
    bool only_keys = !condition.IsVolatile() && !condition.HasSubquery();
    duckdb::ExpressionIterator::VisitExpressionClass(
        condition, Class::BOUND_COLUMN_REF, [&](const Expression& reference) {
          const auto level =
              static_cast<std::size_t>(std::ranges::find(keys, columns.ColumnOf(reference)) - keys.begin());
          only_keys = only_keys && level < keys.size();
          result.levels_[reference.Cast<duckdb::BoundColumnRefExpression>().Binding().column_index] = level;
          result.depth_ = std::max(result.depth_, level + 1);
        });
    return only_keys && result.depth_ > 0 ? std::optional(std::move(result)) : std::nullopt;
  }

  // Results are cached, because a commit asks again after the query has ended, and must get the same answers.
  bool MayHold(const Partition& partition) const {
    if (partition.size() < depth_) return true;
    const Partition used(partition.begin(), partition.begin() + static_cast<std::ptrdiff_t>(depth_));
    const auto [cached, is_new] = shared_->results.try_emplace(used);
    if (is_new) cached->second = Evaluate(partition);
    return cached->second;
  }

 private:
  struct RowLess {
    bool operator()(const Partition& a, const Partition& b) const {
      return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), Compare) < 0;
    }
  };

  struct Shared {
    duckdb::unique_ptr<Expression> condition;
    /// The constants of the condition's IN lists. In `condition`, each such IN keeps only its left side, and
    /// its alias is its index here.
    std::vector<duckdb::value_set_t> lists;
    std::map<Partition, bool, RowLess> results;
  };

  KeyCondition(duckdb::ClientContext& context, const Expression& condition, const TableSchema& schema)
      : context_(&context),
        shared_(std::make_shared<Shared>(condition.Copy())),
        keys_(schema.PartitionFields()) {
    TakeOutLists(*shared_->condition);
  }

  static bool IsList(const Expression& expression) {
    return expression.GetExpressionClass() == Class::BOUND_OPERATOR &&
           (expression.GetExpressionType() == Type::COMPARE_IN ||
            expression.GetExpressionType() == Type::COMPARE_NOT_IN);
  }

  void TakeOutLists(Expression& expression) {
    if (IsList(expression)) {
      auto& children = expression.Cast<duckdb::BoundOperatorExpression>().GetChildrenMutable();
      const auto is_constant = [](const auto& child) {
        return child->GetExpressionClass() == Class::BOUND_CONSTANT;
      };
      if (std::all_of(children.begin() + 1, children.end(), is_constant)) {
        expression.SetAlias(duckdb::Identifier(std::to_string(shared_->lists.size())));
        duckdb::value_set_t& list = shared_->lists.emplace_back();
        for (; children.size() > 1; children.pop_back())
          list.insert(children.back()->Cast<duckdb::BoundConstantExpression>().GetValue());
      }
    }
    duckdb::ExpressionIterator::EnumerateChildren(expression,
                                                  [this](Expression& child) { TakeOutLists(child); });
  }

  // Puts constants in the place of the keys, and of the lists.
  void Fill(duckdb::unique_ptr<Expression>& expression, const Partition& partition) const {
    duckdb::ExpressionIterator::EnumerateChildren(
        *expression, [&](duckdb::unique_ptr<Expression>& child) { Fill(child, partition); });
    if (expression->GetExpressionClass() == Class::BOUND_COLUMN_REF) {
      const std::size_t level =
          levels_.at(expression->Cast<duckdb::BoundColumnRefExpression>().Binding().column_index);
      expression = duckdb::make_uniq<duckdb::BoundConstantExpression>(
          ToConstant(partition[level], keys_[level].type, expression->GetReturnType()));
    } else if (IsList(*expression) &&
               expression->Cast<duckdb::BoundOperatorExpression>().GetChildren().size() == 1) {
      const duckdb::value_set_t& list = shared_->lists.at(std::stoul(TextOf(expression->GetAlias())));
      const duckdb::Value subject = duckdb::ExpressionExecutor::EvaluateScalar(
          *context_, *expression->Cast<duckdb::BoundOperatorExpression>().GetChildren()[0], true);
      const bool is_unknown =
          subject.IsNull() || (!list.contains(subject) && list.contains(duckdb::Value(subject.type())));
      expression = duckdb::make_uniq<duckdb::BoundConstantExpression>(
          is_unknown ? duckdb::Value(duckdb::LogicalType::BOOLEAN)
                     : duckdb::Value::BOOLEAN(list.contains(subject) ==
                                              (expression->GetExpressionType() == Type::COMPARE_IN)));
    }
  }

  bool Evaluate(const Partition& partition) const {
    try {
      duckdb::unique_ptr<Expression> bound = shared_->condition->Copy();
      Fill(bound, partition);
      const duckdb::Value result = duckdb::ExpressionExecutor::EvaluateScalar(*context_, *bound, true);
      return !result.IsNull() && result.GetValue<bool>();
    } catch (const duckdb::Exception&) {
      return true;  // The query will meet the same failure if the partition's rows get that far.
    }
  }

  duckdb::ClientContext* context_;
  std::shared_ptr<Shared> shared_;
  std::vector<Field> keys_;
  std::map<duckdb::idx_t, std::size_t> levels_;
  std::size_t depth_ = 0;
};

}  // namespace

void AddJoinKeys(const duckdb::TableFilter& keys, int column, const TableSchema& schema, Filter& filter) {
  Filter translated = Translator(column, schema).Translate(*keys.Cast<duckdb::ExpressionFilter>().expr);
  if (!translated.is_always_true()) filter.operands.push_back(std::move(translated));
}

void PushDown(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
              const duckdb::vector<duckdb::unique_ptr<Expression>>& conditions, const TableSchema& schema,
              ScanFilter& filter) {
  for (const auto& condition : conditions) {
    Translator translator(scan, schema);
    if (Filter translated = translator.Translate(*condition); !translated.is_always_true()) {
      filter.filter.operands.push_back(std::move(translated));
    }
    if (translator.exact()) continue;
    if (std::optional<KeyCondition> on_keys = KeyCondition::From(context, *condition, translator, schema)) {
      filter.may_contain = [earlier = std::move(filter.may_contain),
                            test = std::move(*on_keys)](const Partition& partition) {
        return (!earlier || earlier(partition)) && test.MayHold(partition);
      };
    }
  }
}

}  // namespace lochan

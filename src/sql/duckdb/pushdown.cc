#include <duckdb/common/types/value_map.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/in_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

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

class Translator {
 public:
  Translator(const duckdb::LogicalGet& scan, const TableSchema& schema) : scan_(scan), schema_(schema) {}

  // False if some part had to be taken as always true.
  bool exact() const { return exact_; }

  int ColumnOf(const Expression& expression) const {
    if (expression.GetExpressionClass() != Class::BOUND_COLUMN_REF) return -1;
    const auto& reference = expression.Cast<duckdb::BoundColumnRefExpression>();
    if (reference.depth != 0 || reference.binding.table_index != scan_.table_index) return -1;
    const duckdb::idx_t column = scan_.GetColumnIds()[reference.binding.column_index].GetPrimaryIndex();
    return column < schema_.fields.size() ? static_cast<int>(column) : -1;
  }

  Filter Translate(const Expression& expression) {
    const Type type = expression.GetExpressionType();
    switch (expression.GetExpressionClass()) {
      case Class::BOUND_CONJUNCTION: {
        Filter filter{type == Type::CONJUNCTION_AND ? Op::kAnd : Op::kOr};
        for (const auto& child : expression.Cast<duckdb::BoundConjunctionExpression>().children)
          filter.operands.push_back(Translate(*child));
        return filter;
      }
      case Class::BOUND_COMPARISON: {
        const auto& comparison = expression.Cast<duckdb::BoundComparisonExpression>();
        if (ColumnOf(*comparison.left) >= 0) return Test(type, *comparison.left, {comparison.right.get()});
        return Test(duckdb::FlipComparisonExpression(type), *comparison.right, {comparison.left.get()});
      }
      case Class::BOUND_BETWEEN: {
        const auto& between = expression.Cast<duckdb::BoundBetweenExpression>();
        const Type lower =
            between.lower_inclusive ? Type::COMPARE_GREATERTHANOREQUALTO : Type::COMPARE_GREATERTHAN;
        const Type upper = between.upper_inclusive ? Type::COMPARE_LESSTHANOREQUALTO : Type::COMPARE_LESSTHAN;
        return {.operands = {Test(lower, *between.input, {between.lower.get()}),
                             Test(upper, *between.input, {between.upper.get()})}};
      }
      case Class::BOUND_OPERATOR: {
        const auto& children = expression.Cast<duckdb::BoundOperatorExpression>().children;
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

  Filter Test(Type type, const Expression& subject, const std::vector<const Expression*>& constants) {
    const std::optional<Op> op = ComparisonOf(type);
    const int column = ColumnOf(subject);
    if (!op || column < 0) return Unknown();
    std::vector<Value> values;
    for (const Expression* constant : constants) {
      if (constant->GetExpressionClass() != Class::BOUND_CONSTANT) return Unknown();
      std::optional<Value> value = FromConstant(constant->Cast<duckdb::BoundConstantExpression>().value,
                                                subject.return_type, schema_.fields[column].type);
      if (!value) return Unknown();
      values.push_back(std::move(*value));
    }
    return Filter::Test(column, *op, std::move(values));
  }

  const duckdb::LogicalGet& scan_;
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
          result.levels_[reference.Cast<duckdb::BoundColumnRefExpression>().binding.column_index] = level;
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
      auto& children = expression.Cast<duckdb::BoundOperatorExpression>().children;
      const auto is_constant = [](const auto& child) {
        return child->GetExpressionClass() == Class::BOUND_CONSTANT;
      };
      if (std::all_of(children.begin() + 1, children.end(), is_constant)) {
        expression.SetAlias(std::to_string(shared_->lists.size()));
        duckdb::value_set_t& list = shared_->lists.emplace_back();
        for (; children.size() > 1; children.pop_back())
          list.insert(children.back()->Cast<duckdb::BoundConstantExpression>().value);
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
          levels_.at(expression->Cast<duckdb::BoundColumnRefExpression>().binding.column_index);
      expression = duckdb::make_uniq<duckdb::BoundConstantExpression>(
          ToConstant(partition[level], keys_[level].type, expression->return_type));
    } else if (IsList(*expression) &&
               expression->Cast<duckdb::BoundOperatorExpression>().children.size() == 1) {
      const duckdb::value_set_t& list = shared_->lists.at(std::stoul(expression->GetAlias()));
      const duckdb::Value subject = duckdb::ExpressionExecutor::EvaluateScalar(
          *context_, *expression->Cast<duckdb::BoundOperatorExpression>().children[0], true);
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

void AddJoinKeys(const duckdb::TableFilter& keys, int column, const duckdb::LogicalType& scanned_as,
                 const DataType& type, Filter& filter) {
  const auto add_test = [&](std::optional<Op> op, std::span<const duckdb::Value> constants) {
    std::vector<Value> values;
    for (const duckdb::Value& constant : constants) {
      if (std::optional<Value> value = FromConstant(constant, scanned_as, type))
        values.push_back(std::move(*value));
    }
    if (op && values.size() == constants.size())
      filter.operands.push_back(Filter::Test(column, *op, std::move(values)));
  };
  using Kind = duckdb::TableFilterType;
  if (keys.filter_type == Kind::CONSTANT_COMPARISON) {
    const auto& comparison = keys.Cast<duckdb::ConstantFilter>();
    add_test(ComparisonOf(comparison.comparison_type), {&comparison.constant, 1});
  } else if (keys.filter_type == Kind::IN_FILTER) {
    add_test(Op::kIn, keys.Cast<duckdb::InFilter>().values);
  } else if (keys.filter_type == Kind::OPTIONAL_FILTER) {
    AddJoinKeys(*keys.Cast<duckdb::OptionalFilter>().child_filter, column, scanned_as, type, filter);
  } else if (keys.filter_type == Kind::CONJUNCTION_AND) {
    for (const auto& part : keys.Cast<duckdb::ConjunctionAndFilter>().child_filters)
      AddJoinKeys(*part, column, scanned_as, type, filter);
  }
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

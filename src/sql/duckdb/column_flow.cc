// Follows columns through a query's plan, before the optimiser has changed it.

#include "sql/duckdb/bridge.h"

#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/common/multi_file/table_function_multi_file.hpp>
#include <duckdb/function/table/read_csv.hpp>
#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/text.h"

namespace lochan {
namespace {

using duckdb::Expression;
using duckdb::LogicalOperator;
using Class = duckdb::ExpressionClass;
using Operator = duckdb::LogicalOperatorType;
using Origins = ColumnFlow::Origins;
using Id = duckdb::LogicalTypeId;

bool IsAmong(std::string_view name, std::string_view names) {
  return std::ranges::contains(Split(names, ' '), name);
}

// kPassOn: functions that return the value of one of their arguments. kPassOnFirst: those that return their
// first argument's, chosen by the order of the second. kOrder: those that depend on sort order. kSpell: those
// that format their arguments as text. A function that takes or returns a nested value is judged by its
// types.
constexpr std::string_view kPassOn = "first last any_value arbitrary mode min max greatest least";
constexpr std::string_view kPassOnFirst = "arg_min arg_max argmin argmax min_by max_by";
constexpr std::string_view kOrder = "min max greatest least list_sort";
constexpr std::string_view kSpell = "format concat concat_ws";

std::set<Id> LeafTypesOf(const duckdb::LogicalType& type) {
  if (type.id() == Id::LIST || type.id() == Id::MAP) return LeafTypesOf(duckdb::ListType::GetChildType(type));
  if (type.id() == Id::ARRAY) return LeafTypesOf(duckdb::ArrayType::GetChildType(type));
  if (type.id() != Id::STRUCT && type.id() != Id::TUPLE) return {type.id()};
  std::set<Id> leaves;
  for (const auto& [name, child] : duckdb::StructType::GetChildTypes(type)) leaves.merge(LeafTypesOf(child));
  return leaves;
}

bool HasType(const duckdb::LogicalType& type, Id id) { return LeafTypesOf(type).contains(id); }

bool SharesType(const duckdb::LogicalType& a, const duckdb::LogicalType& b) {
  return std::ranges::any_of(LeafTypesOf(a), std::bind_front(HasType, b));
}

bool IsTypeGiven(const duckdb::LogicalGet& scan, std::size_t column) {
  return std::ranges::any_of(std::array{"columns", "types", "dtypes", "column_types"}, [&](const char* name) {
    const auto given = scan.named_parameters.find(name);
    if (given == scan.named_parameters.end()) return false;
    if (given->second.type().id() == Id::LIST)
      return column < duckdb::ListValue::GetChildren(given->second).size();
    return given->second.type().id() == Id::STRUCT &&
           std::ranges::any_of(duckdb::StructType::GetChildTypes(given->second.type()),
                               [&](const auto& child) { return child.first == scan.names[column]; });
  });
}

bool HasIsoDates(const duckdb::LogicalGet& csv) {
  const auto& files = csv.bind_data->Cast<duckdb::MultiFileBindData>();
  const auto& sniffed = files.bind_data->Cast<duckdb::TableFunctionMultiFileData>().options.schema_bind_data;
  if (!sniffed) return false;
  const std::string& format = sniffed->Cast<duckdb::ReadCSVData>()
                                  .options.dialect_options.date_format.at(Id::DATE)
                                  .GetValue()
                                  .format_specifier;
  return format.empty() || format == "%Y-%m-%d";
}

// The type that DuckDB's CSV or JSON reader guessed for a column, if casting it back to text may change the
// file's spelling. Otherwise empty.
std::string LossyGuess(const duckdb::LogicalGet& scan, std::size_t column) {
  const bool is_csv = TextOf(scan.function.GetName()).starts_with("read_csv");
  if ((!is_csv && !TextOf(scan.function.GetName()).contains("json")) || IsTypeGiven(scan, column)) return "";
  for (const Id id : LeafTypesOf(scan.returned_types[column])) {
    if (id == Id::DOUBLE || id == Id::TIMESTAMP || id == Id::TIMESTAMP_TZ || id == Id::TIME ||
        (is_csv && (id == Id::BOOLEAN || (id == Id::DATE && !HasIsoDates(scan)))))
      return duckdb::LogicalType(id).ToString();
  }
  return "";
}

// As `format('{:.1f}', price)` does.
bool FormatsNumbers(const duckdb::vector<duckdb::unique_ptr<Expression>>& arguments) {
  return arguments[0]->GetExpressionClass() == Class::BOUND_CONSTANT &&
         arguments[0]->ToString().contains("{:");
}

Origins Touched(const Origins& origins) {
  Origins touched;
  for (ColumnFlow::Origin origin : origins) {
    origin.is_untouched = false;
    touched.insert(std::move(origin));
  }
  return touched;
}

class Tracer {
 public:
  ColumnFlow Trace(LogicalOperator& plan) && {
    Visit(plan, false);
    flow_.outputs = OutputsOf(plan);
    return std::move(flow_);
  }

 private:
  std::vector<Origins> OutputsOf(LogicalOperator& step) {
    std::vector<Origins> outputs;
    for (const duckdb::ColumnBinding& binding : step.GetColumnBindings())
      outputs.push_back(origins_[binding]);
    return outputs;
  }

  void Define(duckdb::TableIndex table, const std::vector<Origins>& columns) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      origins_[{table, duckdb::ProjectionIndex(i)}].insert(columns[i].begin(), columns[i].end());
  }

  void Define(duckdb::TableIndex table, const duckdb::vector<duckdb::unique_ptr<Expression>>& expressions) {
    Define(table, FollowEach(expressions));
  }

  // A column that `*` stands for has no place in the query's text.
  void DefineSelected(duckdb::LogicalProjection& select) {
    std::vector<Origins> columns = FollowEach(select.expressions);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (select.expressions[i]->GetQueryLocation().IsValid()) columns[i] = Touched(columns[i]);
    }
    Define(select.table_index, columns);
  }

  // For a step that may put any of its input's values in any column of their type.
  void DefineByType(LogicalOperator& step, duckdb::TableIndex table) {
    step.ResolveOperatorTypes();
    const std::vector<Origins> inputs = OutputsOf(*step.children[0]);
    std::vector<Origins> columns(step.types.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (std::size_t input = 0; input < inputs.size(); ++input) {
        if (SharesType(step.children[0]->types[input], step.types[i]))
          columns[i].merge(Touched(inputs[input]));
      }
    }
    Define(table, columns);
  }

  void DefineScan(duckdb::LogicalGet& scan) {
    if (!scan.children.empty()) return DefineByType(scan, scan.table_index);
    const Table* table = TableOfScan(scan);
    if (table == nullptr && !TextOf(scan.function.GetName()).starts_with("read_")) return;
    for (std::size_t i = 0; i < scan.GetColumnIds().size(); ++i) {
      const duckdb::idx_t column = scan.GetColumnIds()[i].GetPrimaryIndex();
      if (column >= scan.names.size()) continue;
      origins_[{scan.table_index, duckdb::ProjectionIndex(i)}] = {
          {table, static_cast<int>(column), TextOf(scan.names[column]),
           table == nullptr ? LossyGuess(scan, column) : ""}};
    }
  }

  // `is_limited` says that only the first of the step's rows count.
  void Visit(LogicalOperator& step, bool is_limited) {
    is_limited = is_limited || step.type == Operator::LOGICAL_LIMIT;
    for (std::size_t i = 0; i < step.children.size(); ++i) {
      Visit(*step.children[i], is_limited);
      const bool is_cte =
          step.type == Operator::LOGICAL_MATERIALIZED_CTE || step.type == Operator::LOGICAL_RECURSIVE_CTE;
      if (is_cte && i == 0)
        ctes_[static_cast<duckdb::LogicalCTE&>(step).table_index] = OutputsOf(*step.children[0]);
      if (step.type == Operator::LOGICAL_DELIM_JOIN && i == 0)
        correlated_.push_back(
            FollowEach(step.Cast<duckdb::LogicalComparisonJoin>().duplicate_eliminated_columns));
    }
    if (step.type == Operator::LOGICAL_DELIM_JOIN) correlated_.pop_back();
    switch (step.type) {
      case Operator::LOGICAL_GET:
        return DefineScan(step.Cast<duckdb::LogicalGet>());
      case Operator::LOGICAL_PROJECTION:
        return DefineSelected(step.Cast<duckdb::LogicalProjection>());
      case Operator::LOGICAL_DELIM_GET:
        if (!correlated_.empty())
          Define(step.Cast<duckdb::LogicalDelimGet>().table_index, correlated_.back());
        return;
      case Operator::LOGICAL_EXPRESSION_GET:
        for (const auto& row : step.Cast<duckdb::LogicalExpressionGet>().expressions)
          Define(step.Cast<duckdb::LogicalExpressionGet>().table_index, row);
        return;
      case Operator::LOGICAL_PIVOT:
        return DefineByType(step, step.Cast<duckdb::LogicalPivot>().pivot_index);
      case Operator::LOGICAL_AGGREGATE_AND_GROUP_BY:
        Define(step.Cast<duckdb::LogicalAggregate>().group_index,
               step.Cast<duckdb::LogicalAggregate>().groups);
        return Define(step.Cast<duckdb::LogicalAggregate>().aggregate_index, step.expressions);
      case Operator::LOGICAL_WINDOW:
        return Define(step.Cast<duckdb::LogicalWindow>().window_index, step.expressions);
      case Operator::LOGICAL_UNNEST:
        return Define(step.Cast<duckdb::LogicalUnnest>().unnest_index, step.expressions);
      case Operator::LOGICAL_CTE_REF:
        return Define(step.Cast<duckdb::LogicalCTERef>().table_index,
                      ctes_[step.Cast<duckdb::LogicalCTERef>().cte_index]);
      case Operator::LOGICAL_UNION:
      case Operator::LOGICAL_EXCEPT:
      case Operator::LOGICAL_INTERSECT:
      case Operator::LOGICAL_RECURSIVE_CTE:
        for (const auto& child : step.children)
          Define(step.GetColumnBindings()[0].table_index, OutputsOf(*child));
        return;
      case Operator::LOGICAL_ORDER_BY:
        if (is_limited) NoteOrders(step.Cast<duckdb::LogicalOrder>().orders);
        return;
      case Operator::LOGICAL_DISTINCT:
        if (const auto& order = step.Cast<duckdb::LogicalDistinct>().order_by) NoteOrders(order->orders);
        return;
      default:
        duckdb::LogicalOperatorVisitor::EnumerateExpressions(
            step, [this](duckdb::unique_ptr<Expression>* expression) { Follow(**expression); });
    }
  }

  void NoteOrders(const duckdb::vector<duckdb::BoundOrderByNode>& orders) {
    for (const duckdb::BoundOrderByNode& order : orders) flow_.ordered.merge(Follow(*order.expression));
  }

  // The scanned columns whose values the expression passes on. The result is cached, so each expression is
  // followed once.
  Origins Follow(const Expression& expression) {
    if (const auto known = followed_.find(&expression); known != followed_.end()) return known->second;
    return followed_[&expression] = FollowAnew(expression);
  }

  Origins FollowAnew(const Expression& expression) {
    if (expression.GetExpressionClass() == Class::BOUND_COLUMN_REF)
      return origins_[expression.Cast<duckdb::BoundColumnRefExpression>().Binding()];
    Origins all;
    duckdb::ExpressionIterator::EnumerateChildren(expression,
                                                  [&](const Expression& child) { all.merge(Follow(child)); });
    if (all.empty()) return all;
    if (OperandOfCast(expression) != nullptr) return FollowCast(expression, all);
    if (IsInequality(expression.GetExpressionType())) flow_.ordered.merge(all);
    if (IsInequality(expression.GetExpressionType()) ||
        duckdb::BoundComparisonExpression::IsComparison(expression))
      return {};
    switch (expression.GetExpressionClass()) {
      case Class::BOUND_CASE:
      case Class::BOUND_UNNEST:
        return Touched(all);
      case Class::BOUND_OPERATOR:
        return expression.GetExpressionType() == duckdb::ExpressionType::OPERATOR_COALESCE ||
                       expression.GetExpressionType() == duckdb::ExpressionType::OPERATOR_TRY
                   ? Touched(all)
                   : Origins();
      case Class::BOUND_FUNCTION: {
        const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
        return FollowCall(expression, TextOf(call.Function().GetName()), call.GetChildren());
      }
      case Class::BOUND_AGGREGATE: {
        const auto& call = expression.Cast<duckdb::BoundAggregateExpression>();
        if (call.GetOrderBys()) NoteOrders(call.GetOrderBys()->orders);
        return FollowCall(expression, TextOf(call.Function().GetName()), call.GetChildren());
      }
      case Class::BOUND_WINDOW: {
        const auto& call = expression.Cast<duckdb::BoundWindowExpression>();
        NoteOrders(call.OrderBy());
        const auto& aggregate = call.AggregateFunction();
        return FollowCall(expression, aggregate ? TextOf(aggregate->GetName()) : "first", call.GetChildren());
      }
      default:
        return {};
    }
  }

  std::vector<Origins> FollowEach(const duckdb::vector<duckdb::unique_ptr<Expression>>& expressions) {
    std::vector<Origins> each;
    for (const auto& expression : expressions) each.push_back(Follow(*expression));
    return each;
  }

  static bool IsInequality(duckdb::ExpressionType type) {
    using enum duckdb::ExpressionType;
    return std::ranges::contains(std::array{COMPARE_LESSTHAN, COMPARE_LESSTHANOREQUALTO, COMPARE_GREATERTHAN,
                                            COMPARE_GREATERTHANOREQUALTO, COMPARE_BETWEEN},
                                 type);
  }

  // A cast to DOUBLE may be one that the binder has added, as it does for a UNION.
  Origins FollowCast(const Expression& cast, const Origins& origins) {
    const duckdb::LogicalType& to = cast.GetReturnType();
    const bool from_text = OperandOfCast(cast)->GetReturnType().id() == Id::VARCHAR;
    if (!from_text && HasType(to, Id::VARCHAR) && !to.IsJSONType())
      flow_.cast_to_text.insert(origins.begin(), origins.end());
    if (from_text && to.IsNumeric() && to.id() != Id::DOUBLE && IsImplicit(cast))
      flow_.rounded.insert(origins.begin(), origins.end());
    const bool converts =
        to.IsNumeric() ? from_text || to.id() != Id::DOUBLE : to.IsTemporal() && !IsImplicit(cast);
    if (!converts) return origins;
    Origins converted;
    for (ColumnFlow::Origin origin : origins) {
      origin.is_converted = true;
      converted.insert(std::move(origin));
    }
    return converted;
  }

  Origins FollowCall(const Expression& call, const std::string& name,
                     const duckdb::vector<duckdb::unique_ptr<Expression>>& arguments) {
    const duckdb::LogicalType& result = call.GetReturnType();
    const bool passes_first = IsAmong(name, kPassOnFirst);
    Origins passed;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const duckdb::LogicalType& given = arguments[i]->GetReturnType();
      const bool has_nested = given.IsNested() || result.IsNested();
      if (IsAmong(name, kOrder) || (passes_first && i == 1)) flow_.ordered.merge(Follow(*arguments[i]));
      bool makes_text = false;
      if (IsAmong(name, kSpell)) {
        makes_text = name != "format" || !FormatsNumbers(arguments);
      } else {
        makes_text = given.IsNested() && !HasType(given, Id::VARCHAR) && !result.IsJSONType() &&
                     HasType(result, Id::VARCHAR) && !SharesType(given, result);
      }
      if (makes_text) flow_.cast_to_text.merge(Follow(*arguments[i]));

      const bool is_passed =
          passes_first ? i == 0 : IsAmong(name, kPassOn) || (has_nested && SharesType(given, result));
      if (is_passed) passed.merge(Follow(*arguments[i]));
    }
    // Drop an origin whose guessed type is not in the result: the guess was for another field of the same
    // row.
    std::erase_if(passed, [&](const ColumnFlow::Origin& origin) {
      return !origin.lossy_guess.empty() && !result.ToString().contains(origin.lossy_guess);
    });
    return Touched(passed);
  }

  ColumnFlow flow_;
  duckdb::column_binding_map_t<Origins> origins_;
  std::map<duckdb::TableIndex, std::vector<Origins>> ctes_;
  std::map<const Expression*, Origins> followed_;
  // What each enclosing query gives its correlated subquery, the innermost last.
  std::vector<std::vector<Origins>> correlated_;
};

}  // namespace

ColumnFlow TraceColumns(duckdb::LogicalOperator& plan) { return Tracer().Trace(plan); }

}  // namespace lochan

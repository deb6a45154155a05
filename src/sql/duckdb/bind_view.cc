#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

#include "base/text.h"
#include "session/views.h"
#include "sql/duckdb/bridge.h"
#include "sql/duckdb/spark_functions.h"
#include "sql/parser/query_translation.h"

namespace lochan {
namespace {

constexpr std::size_t kDeepestViews = 64;

void RefuseEndlessViews(const std::vector<std::shared_ptr<const View>>& outer, const View& view) {
  if (std::ranges::contains(outer, view.name, &View::name))
    Fail(ErrorCode::kInvalidArgument, "The view {} reads itself. Correct its query, or that of the view {}.",
         view.name.ToString(), outer.back()->name.ToString());
  if (outer.size() >= kDeepestViews)
    Fail(ErrorCode::kUnsupported, "Views nest more than {} deep at {}. Store one of them as a table.",
         kDeepestViews, view.name.ToString());
}

// Engines differ in how they mix text with other types, and in the zone of a time that has none. Text that is
// compared with a date means the same to all.
void RefuseDifferingCasts(const View& view, duckdb::Expression& expression) {
  using Id = duckdb::LogicalTypeId;
  if (const duckdb::Expression* operand = OperandOfCast(expression)) {
    const Id from = operand->GetReturnType().id();
    const Id to = expression.GetReturnType().id();
    const bool is_from_text = from == Id::VARCHAR || from == Id::STRING_LITERAL;
    if (from != Id::SQLNULL && from != to &&
        (to == Id::TIMESTAMP_TZ || (to == Id::VARCHAR) != is_from_text) && to != Id::DATE &&
        to != Id::TIMESTAMP)
      RefuseDialect(view,
                    Format("engines differ in how they cast {} to {}", duckdb::LogicalType(from).ToString(),
                           expression.GetReturnType().ToString()));
  }
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](duckdb::Expression& child) { RefuseDifferingCasts(view, child); });
}

void RefuseDifferingCasts(const View& view, duckdb::LogicalOperator& plan) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan,
      [&](duckdb::unique_ptr<duckdb::Expression>* expression) { RefuseDifferingCasts(view, **expression); });
  for (const auto& child : plan.children) RefuseDifferingCasts(view, *child);
}

// Stored macros are those of the session's own warehouse, which a view of another catalog does not mean.
void CheckEntryOfView(const View& view, duckdb::CatalogEntry& entry) {
  if (entry.internal) return;
  if (entry.temporary) {
    Fail(ErrorCode::kInvalidArgument,
         "The stored view {} names {}, which in this session is a temporary view or macro. Drop that, or "
         "store it too.",
         view.name.ToString(), TextOf(entry.name));
  }
  const bool is_macro =
      entry.type == duckdb::CatalogType::MACRO_ENTRY || entry.type == duckdb::CatalogType::TABLE_MACRO_ENTRY;
  if (is_macro && !view.name.catalog.empty() && !SparkFunctions().contains(TextOf(entry.name))) {
    Fail(ErrorCode::kUnsupported,
         "The view {} calls the macro {}, and lochan finds macros only in the default catalog. Connect to "
         "its catalog with --catalog.",
         view.name.ToString(), TextOf(entry.name));
  }
}

duckdb::BoundStatement BindQueryOfView(Bridge& bridge, duckdb::Binder& outer, const View& view) {
  const std::string sql = QueryOfView(view);
  duckdb::Parser parser(outer.context);
  parser.ParseQuery(QueryTranslation({sql, 0, sql.size()}, DatabaseOfQuery(view)).sql());
  if (parser.statements.size() != 1 || parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT)
    throw duckdb::BinderException("It is not one query. A PIVOT in a view must list its values with IN.");
  // A view's binder does not see the common table expressions of the query around it.
  const auto binder = duckdb::Binder::CreateBinder(outer.context, outer, duckdb::BinderType::VIEW_BINDER);
  binder->SetCatalogLookupCallback(
      [&](duckdb::CatalogEntry& entry) { bridge.Guard([&] { CheckEntryOfView(view, entry); }); });
  duckdb::BoundStatement bound = binder->Bind(*parser.statements[0]);
  if (view.dialect != kOwnDialect) RefuseDifferingCasts(view, *bound.plan);
  return bound;
}

}  // namespace

duckdb::unique_ptr<duckdb::LogicalOperator> BindView(Bridge& bridge, duckdb::Binder& outer,
                                                     const std::shared_ptr<const View>& view,
                                                     duckdb::TableIndex index,
                                                     duckdb::vector<duckdb::Identifier>& names) {
  RefuseEndlessViews(bridge.views, *view);
  bridge.views.push_back(view);
  duckdb::BoundStatement bound;
  try {
    try {
      bound = BindQueryOfView(bridge, outer, *view);
    } catch (const duckdb::Exception& problem) {
      bridge.Throw(duckdb::ErrorData(problem));
    }
  } catch (const Error& error) {
    bridge.views.pop_back();
    const std::string name = "view " + view->name.ToString();
    if (std::string_view(error.what()).contains(name)) throw;
    throw Reworded(error, error.code(), Format("In the {}: {}", name, error.what()));
  }
  bridge.views.pop_back();

  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> columns;
  for (const duckdb::ColumnBinding& binding : bound.plan->GetColumnBindings()) {
    if (columns.size() == bound.types.size()) break;
    columns.push_back(
        duckdb::make_uniq<duckdb::BoundColumnRefExpression>(bound.types[columns.size()], binding));
  }
  auto projection = duckdb::make_uniq<duckdb::LogicalProjection>(index, std::move(columns));
  projection->AddChild(std::move(bound.plan));
  names = bound.names;
  duckdb::QueryResult::DeduplicateColumns(names);
  return projection;
}

}  // namespace lochan

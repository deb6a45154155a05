#include <duckdb/optimizer/join_filter_pushdown_optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "sql/duckdb/bridge.h"

namespace lochan {
namespace {

using Operator = duckdb::LogicalOperatorType;

// Whether leaving out the input rows that have some keys only leaves out the output rows that have those
// keys. DuckDB assumes that of DISTINCT ON too, which would then choose other rows.
bool PassesKeys(const duckdb::LogicalOperator& plan) {
  if (plan.type == Operator::LOGICAL_AGGREGATE_AND_GROUP_BY)
    return plan.Cast<duckdb::LogicalAggregate>().grouping_sets.size() <= 1;
  return plan.type != Operator::LOGICAL_DISTINCT;
}

// Calls `visit` with each scan, and with whether the keys of all the joins above it may prune it.
void ForEachScan(duckdb::LogicalOperator& plan, bool is_below_join, bool may_prune,
                 const std::function<void(duckdb::LogicalGet&, bool)>& visit) {
  if (plan.type == Operator::LOGICAL_GET) visit(plan.Cast<duckdb::LogicalGet>(), may_prune);
  may_prune = may_prune && (!is_below_join || PassesKeys(plan));
  // In a recursion, a scan can start while a join still offers the keys of the round before.
  may_prune = may_prune && plan.type != Operator::LOGICAL_RECURSIVE_CTE;
  is_below_join = is_below_join || plan.type == Operator::LOGICAL_COMPARISON_JOIN;
  for (const auto& child : plan.children) ForEachScan(*child, is_below_join, may_prune, visit);
}

// DuckDB gives a join's keys only to a scan that also takes over the query's other conditions. lochan's scans
// leave those to DuckDB, so they claim that ability only now, when the conditions have been placed.
void OfferKeys(duckdb::OptimizerExtensionInput& input, duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
  ForEachScan(*plan, false, true, [](duckdb::LogicalGet& scan, bool /*may_prune*/) {
    if (IsTableScan(scan)) scan.function.filter_pushdown = true;
  });
  duckdb::JoinFilterPushdownOptimizer(input.optimizer).VisitOperator(*plan);
  ForEachScan(*plan, false, true, [](duckdb::LogicalGet& scan, bool may_prune) {
    if (!may_prune) scan.dynamic_filters.reset();
  });
}

}  // namespace

void PruneByJoinKeys(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.optimize_function = OfferKeys;
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace lochan

#pragma once

#include "sql/duckdb/bridge.h"

namespace lochan {

struct BoundScan final : duckdb::TableFunctionData {
  BoundScan(Bridge& bridge, std::shared_ptr<const Table> table) : bridge(bridge), table(std::move(table)) {}

  // The table is listed once, after its conditions have been pushed down.
  const ScanPlan& Plan() const {
    if (!plan) plan = bridge.Guard([&] { return table->Plan(filter); });
    return *plan;
  }

  Bridge& bridge;
  std::shared_ptr<const Table> table;
  ScanFilter filter;
  mutable std::shared_ptr<const ScanPlan> plan;
};

/// The types that a query sees the fields as.
duckdb::vector<duckdb::LogicalType> TypesOf(duckdb::ClientContext& context, std::vector<Field> fields);

/// A function that scans a BoundScan. The caller gives it parameters, and a `bind` that makes the BoundScan.
duckdb::TableFunction ScanFunction(const char* name);

}  // namespace lochan

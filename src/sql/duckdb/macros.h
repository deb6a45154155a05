#pragma once

#include "sql/duckdb/bridge.h"

namespace lochan {

/// Supplies Spark's functions and the stored macros. Each is defined when a query first names it, so that
/// they cost nothing at the start.
class LazyMacros {
 public:
  LazyMacros(duckdb::Connection& connection, Bridge& bridge);

  /// Call it before each query: another job may have changed a stored macro.
  void ForgetStored();
  bool IsBuiltIn(const std::string& function);

 private:
  class Generator;

  duckdb::Connection& connection_;
  std::vector<Generator*> generators_;  ///< DuckDB owns them.
};

}  // namespace lochan

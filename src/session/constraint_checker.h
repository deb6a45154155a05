#pragma once

#include "session/query_engine.h"

namespace lochan {

/// Checks rows against a table's CHECK constraints. It has a query engine of its own, for two reasons: the
/// session's is busy making the rows, and a condition that anyone may have stored with a table must reach no
/// file and no other table.
class ConstraintChecker {
 public:
  ConstraintChecker(std::shared_ptr<Storage> storage, const Context& context)
      : storage_(std::move(storage)), context_(context) {}

  /// Refuses a constraint that does not fit the columns, or that could give one row two answers.
  void Validate(const TableDefinition& table);

  /// These throw at the first row for which a condition is false, and show it. The rows have the table's
  /// columns.
  void Check(const TableDefinition& table, const std::shared_ptr<const Table>& rows);
  void Check(const TableDefinition& table, const arrow::RecordBatchVector& rows);

 private:
  QueryEngine& engine();

  std::shared_ptr<Storage> storage_;
  Context context_;
  std::unique_ptr<QueryEngine> engine_;
  std::string validated_;  ///< The columns and conditions that Validate() last accepted.
};

}  // namespace lochan

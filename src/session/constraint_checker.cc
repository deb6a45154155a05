#include "session/constraint_checker.h"

#include <arrow/api.h>

#include "base/errors.h"
#include "base/text.h"
#include "schema/constraints.h"
#include "schema/value_text.h"
#include "table/packed.h"
#include "table/scan/batch_plan.h"
#include "table/scan/plan_rows.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

std::shared_ptr<const Table> TableOfBatches(const TableDefinition& table, arrow::RecordBatchVector batches) {
  return std::make_shared<PlannedTable>(
      TableDefinition{.name = table.name, .schema = {table.schema.fields}},
      [batches = std::move(batches)](const ScanFilter& /*filter*/) { return PlanOfBatches(batches); });
}

// SQL lets a row pass if the condition is null.
std::string Violating(const std::string& condition) { return Format("NOT ({}\n)", condition); }

std::string DescribeFirstRow(const std::vector<Field>& fields, const arrow::RecordBatch& rows) {
  std::vector<std::string> values;
  for (int column = 0; column < rows.num_columns(); ++column) {
    const DataType& type = fields[column].type;
    std::string text = "NULL";
    if (rows.column(column)->IsValid(0) && (type.is_nested() || type.is_bytes())) {
      text = "...";
    } else if (rows.column(column)->IsValid(0)) {
      text = FormatValue(type, ValueAt(*rows.column(column), 0), Spelling::kIso);
      if (type.is_text()) text = Excerpt(text);
    }
    values.push_back(Format("{} = {}", fields[column].name, text));
  }
  return JoinSome(values, 30);
}

}  // namespace

QueryEngine& ConstraintChecker::engine() {
  if (engine_) return *engine_;
  const auto refuse = [] [[noreturn]] () {
    Fail(ErrorCode::kInvalidArgument, "it reads another table or a file");
  };
  engine_ = QueryEngine::Start(
      [refuse](const TableSource&) -> std::shared_ptr<const Table> { refuse(); },
      [refuse](const std::string&, const QueryEngine::FileLister&) -> std::vector<FileInfo> { refuse(); },
      storage_, context_);
  Options settings;
  settings.Set(option::kMemoryLimit.key, "512 mb");
  settings.Set(option::kCutNanoseconds.key, "true");
  engine_->Configure(settings);
  engine_->Set("enable_external_access", "false");
  return *engine_;
}

void ConstraintChecker::Validate(const TableDefinition& table) {
  const std::map<std::string, std::string> constraints = ConstraintsOf(table.schema);
  std::string key = Pack(std::pair(ShapeOf(table.schema), constraints));
  if (key == validated_) return;
  for (const auto& [name, condition] : constraints) {
    try {
      engine().PlanWhere(TableOfBatches(table, {}), Violating(condition));
      if (!engine().was_repeatable())
        Fail(ErrorCode::kInvalidArgument, "it reads the clock, a random number or a table");
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      Fail(ErrorCode::kInvalidArgument,
           "The constraint {} CHECK ({}) does not fit {}: {}\nA constraint depends only on the columns of "
           "one row. "
           "Correct it, or drop it first.",
           name, condition, table.name.ToString(), Split(error.what(), '\n')[0]);
    }
  }
  validated_ = std::move(key);
}

void ConstraintChecker::Check(const TableDefinition& table, const std::shared_ptr<const Table>& rows) {
  Validate(table);
  for (const auto& [name, condition] : ConstraintsOf(table.schema)) {
    const std::unique_ptr<RowSource> violating =
        engine().ReadWhere(rows, table.schema.fields, Violating(condition));
    while (const std::shared_ptr<arrow::RecordBatch> batch = violating->Next()) {
      if (batch->num_rows() == 0) continue;
      Fail(ErrorCode::kInvalidArgument,
           "The row ({}) breaks the constraint {} CHECK ({}) of {}. Correct such rows, or leave them out.",
           DescribeFirstRow(table.schema.fields, *batch), name, condition, table.name.ToString());
    }
  }
}

void ConstraintChecker::Check(const TableDefinition& table, const arrow::RecordBatchVector& rows) {
  Check(table, TableOfBatches(table, rows));
}

}  // namespace lochan

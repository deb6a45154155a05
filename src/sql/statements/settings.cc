#include <arrow/api.h>
#include "base/errors.h"
#include "base/text.h"
#include "sql/change/sql_builder.h"
#include "sql/parser/variables.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {
namespace {

// DuckDB's settings, such as `threads` and `TimeZone`, have neither dots nor dashes.
bool IsDuckDbSetting(const std::string& key) {
  return key.find_first_of(".-") == std::string::npos && key != "compression" && key != "mode";
}

void Change(Session& session, const std::string& key, const std::optional<std::string>& value) {
  if (key == "spark.sql.sources.partitionOverwriteMode") {
    Fail(ErrorCode::kInvalidArgument,
         "lochan has no option '{}'. Set 'dynamic-partition-overwrite' to true or false.", key);
  }
  if (IsDuckDbSetting(key)) {
    session.engine().Set(key, value);
  } else {
    session.Set(key, value);
  }
}

}  // namespace

Result Execute(Session& session, const statement::Set& set) {
  if (set.value) {
    Change(session, set.key, set.value);
    return {};
  }
  Rows rows;
  if (set.key.empty()) {
    for (const auto& [key, value] : session.settings().values()) rows.push_back({key, value});
  } else {
    const OptionInfo& option = FindSessionOption(set.key);
    rows.push_back({std::string(option.key), TextOrNull(session.settings().Text(option))});
  }
  return RowsResult({{"key"}, {"value"}}, rows);
}

// The expression is worked out now, and once.
Result Execute(Session& session, const statement::SetVariable& set) {
  if (!set.expression) {
    session.variables().erase(Lower(set.name));
    return {};
  }
  SqlBuilder sql(
      "SELECT v::VARCHAR, typeof(v) = 'BOOLEAN', regexp_full_match(typeof(v), "
      "'U?[A-Z]*INT(EGER)?|DECIMAL[^[]*|FLOAT|DOUBLE'), typeof(v) FROM (SELECT ");
  sql << Bracketed(*set.expression) << " AS v)";
  const std::unique_ptr<RunningQuery> query = session.Query(sql.text());
  const std::unique_ptr<RowSource> rows = query->Rows();
  const std::shared_ptr<arrow::RecordBatch> row = rows->Next();
  if (!row || row->num_rows() != 1)
    Fail(ErrorCode::kInvalidArgument, "The variable {} needs one value. Give it an expression that has one.",
         set.name);
  const auto holds = [&](int column) { return ValueAt(*row->column(column), 0) == Value(std::int64_t{1}); };
  Variable variable{.kind = Variable::Kind::kNull};
  if (const Value value = ValueAt(*row->column(0), 0); !IsNull(value)) {
    variable = {std::get<std::string>(value), holds(1) ? Variable::Kind::kBoolean : Variable::Kind::kText};
    if (holds(2) && IsDigit(variable.text.back()))
      variable.kind = Variable::Kind::kNumber;  // NaN and infinity stay text.
  }
  // Text stays a literal, so that it can also be a name, a file, or a date.
  if (const auto type = std::get<std::string>(ValueAt(*row->column(3), 0));
      type != "VARCHAR" && type != "\"NULL\"")
    variable.type = type;
  AddVariables({{set.name, variable}}, session.variables());
  return {};
}

Result Execute(Session& session, const statement::Reset& reset) {
  Change(session, reset.key, std::nullopt);
  return {};
}

}  // namespace lochan

#include <duckdb/parser/parsed_data/create_table_function_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "sql/duckdb/bridge.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/query_translation.h"
#include "table/history/changes_table.h"

namespace lochan {
namespace {

// A row that one commit took out of a file and put into another has not changed. So equal rows cancel, and
// those left over are repeated as often as they are left over. Rows are counted by their digests, since the
// engine cannot group many wide rows in little memory.
std::string ChangesQuery(const Table& table, std::size_t plain, std::size_t rewritten) {
  return Format(R"(
    WITH _lochan_rows AS NOT MATERIALIZED (
      SELECT *, md5_number(row({0}, {4})::VARCHAR) AS _lochan_digest, CASE {3} WHEN 'insert' THEN 1 ELSE -1 END AS _lochan_sign
      FROM lochan_scan({2}::UBIGINT)),
    _lochan_left AS MATERIALIZED (
      SELECT _lochan_digest, min(_lochan_sign) = max(_lochan_sign) AS _lochan_is_one_sided
      FROM _lochan_rows GROUP BY ALL HAVING sum(_lochan_sign) <> 0)
    FROM lochan_scan({1}::UBIGINT)
    UNION ALL
    SELECT {0}, {3}, {4} FROM _lochan_rows SEMI JOIN (FROM _lochan_left WHERE _lochan_is_one_sided) USING (_lochan_digest)
    UNION ALL
    SELECT {0}, CASE WHEN _lochan_net > 0 THEN 'insert' ELSE 'delete' END, {4} FROM (
      SELECT *, unnest(range(abs(_lochan_net))) AS _lochan_copy FROM (
        SELECT {0}, {4}, _lochan_digest, sum(_lochan_sign)::BIGINT AS _lochan_net
        FROM _lochan_rows SEMI JOIN (FROM _lochan_left WHERE NOT _lochan_is_one_sided) USING (_lochan_digest)
        GROUP BY ALL)))",
                QuotedList(FieldNames(table.definition().schema.fields)), plain, rewritten, kChangeTypeColumn,
                kCommitVersionColumn);
}

duckdb::unique_ptr<duckdb::TableRef> BindChanges(duckdb::ClientContext& context,
                                                 duckdb::TableFunctionBindInput& input) {
  Bridge& bridge = input.info->Cast<WithBridge<duckdb::TableFunctionInfo>>().bridge;
  const std::string sql = bridge.Guard([&] {
    if (std::ranges::any_of(input.inputs, &duckdb::Value::IsNull))
      Fail(ErrorCode::kInvalidArgument,
           "table_changes takes a table's name and one or two versions, and not NULL.");
    const std::shared_ptr<const Table> table = bridge.Resolve({ParseTableName(input.inputs[0].ToString())});
    const ChangeTables changes = OpenChanges(
        table, input.inputs[1].GetValue<std::int64_t>(),
        input.inputs.size() > 2 ? std::optional(input.inputs[2].GetValue<std::int64_t>()) : std::nullopt);
    bridge.tables.push_back(changes.plain);
    bridge.tables.push_back(changes.rewritten);
    return ChangesQuery(*table, bridge.tables.size() - 2, bridge.tables.size() - 1);
  });
  duckdb::Parser parser(context);
  parser.ParseQuery(sql);
  return duckdb::make_uniq<duckdb::SubqueryRef>(
      duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(
          std::move(parser.statements[0])));
}

}  // namespace

void AddTableChanges(duckdb::Connection& connection, Bridge& bridge) {
  duckdb::TableFunction function({duckdb::LogicalType::VARCHAR, duckdb::LogicalType::BIGINT}, nullptr,
                                 nullptr);
  function.bind_replace = BindChanges;
  function.function_info = duckdb::make_shared_ptr<WithBridge<duckdb::TableFunctionInfo>>(bridge);
  duckdb::TableFunctionSet overloads("table_changes");
  overloads.AddFunction(function);
  function.GetSignature().AddParameter(duckdb::LogicalType::BIGINT);
  overloads.AddFunction(function);
  duckdb::CreateTableFunctionInfo info(overloads);
  connection.context->RegisterFunction(info);
}

}  // namespace lochan
